-- Much of an inference is in no layer, so faster layers would help less than their shares suggest.
WITH thresholds AS (SELECT 0.3 AS least_share, 1 AS least_ms)
SELECT
    run, 'info' AS severity, 'time_outside_layers' AS code, 'inference' AS subject,
    format(
        '{} of an inference, {}, is in no layer. That includes the profiler''s own cost, so time a '
            || 'run without profiling to see how much of it is real.',
        _logpipe.percent(share), _logpipe.ms(steady_ms)
    ) AS message,
    'layers' AS topic,
    'SELECT * FROM time_breakdown WHERE run = ' || _logpipe.literal(run)
        || ' ORDER BY steady_ms DESC' AS query,
    0.6 * least(1, share) AS weight
FROM _logpipe.time_breakdown, thresholds
WHERE part = 'outside' AND path = 'inference' AND share >= least_share AND steady_ms >= least_ms
