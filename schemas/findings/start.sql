WITH paths AS (
    SELECT
        run, name,
        max(coalesce(p50, mean)) FILTER (metric = 'latency') AS steady_ms,
        max(mean) FILTER (metric = 'first') AS first_ms,
        max(mean) FILTER (metric = 'init') AS init_ms,
        coalesce(init_ms, 0) + coalesce(first_ms, 0) AS cold_ms
    FROM _logpipe.usable_series
    WHERE kind = 'path' AND metric IN ('latency', 'first', 'init')
    GROUP BY run, name
)
SELECT
    run, 'info' AS severity, 'cold_start' AS code, name AS subject,
    concat(
        'A cold start takes ',
        concat_ws(
            ' and ', _logpipe.ms(init_ms) || ' to initialise',
            _logpipe.ms(first_ms) || ' for the first inference'
        ),
        ', as long as ', format('{:,.0f}', cold_ms / steady_ms), ' inferences of ',
        _logpipe.ms(steady_ms), '. ',
        CASE WHEN init_ms >= cold_ms / 2
            THEN 'Load the model ahead of time, or cache its compiled form.'
            ELSE 'Run one inference ahead of time.'
        END
    ) AS message,
    'latency' AS topic,
    'SELECT name, init_ms, first_ms, p50_ms, mean_ms FROM latency WHERE run = '
        || _logpipe.literal(run) AS query,
    0.7 * cold_ms / (cold_ms + 1000) AS weight
FROM paths
WHERE steady_ms > 0 AND cold_ms >= greatest(500, 20 * steady_ms)
