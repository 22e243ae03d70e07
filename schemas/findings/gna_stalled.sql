-- The GNA waits for memory for most of its time.
WITH thresholds AS (SELECT 0.5 AS least_share)
SELECT
    run, 'warning' AS severity, 'gna_stalled' AS code, 'GNA' AS subject,
    format(
        'GNA is stalled for {} of its hardware time, waiting instead of computing. Try 8-bit '
            || 'weights or a larger batch, to read less memory a frame.',
        _logpipe.percent(stalled)
    ) AS message,
    'gna' AS topic, query, stalled AS weight
FROM _logpipe.gna_totals, thresholds
WHERE stalled > least_share
