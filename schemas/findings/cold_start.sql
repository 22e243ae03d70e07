-- Loading the model and its first inference cost as much as many later inferences.
WITH thresholds AS (SELECT 500 AS least_ms, 20 AS least_inferences),
paths AS (
    SELECT
        *,
        coalesce(p50_ms, mean_ms) AS steady_ms,
        coalesce(init_ms, 0) + coalesce(first_ms, 0) AS cold_ms
    FROM _logpipe.latency
    SEMI JOIN (FROM _logpipe.runs WHERE status <> 'failed') USING (run)
)
SELECT
    run, 'info' AS severity, 'cold_start' AS code, name AS subject,
    format(
        'A cold start takes {}, as long as {:,.0f} inferences of {}. {}',
        concat_ws(
            ' and ', _logpipe.ms(init_ms) || ' to initialise',
            _logpipe.ms(first_ms) || ' for the first inference'
        ),
        cold_ms / steady_ms, _logpipe.ms(steady_ms),
        if(
            init_ms >= cold_ms / 2,
            'Load the model ahead of time, or cache its compiled form.',
            'Run one inference ahead of time.'
        )
    ) AS message,
    'latency' AS topic,
    'SELECT name, init_ms, first_ms, p50_ms, mean_ms FROM latency WHERE run = '
        || _logpipe.literal(run) AS query,
    0.7 * cold_ms / (cold_ms + 1000) AS weight
FROM paths, thresholds
WHERE steady_ms > 0 AND cold_ms >= greatest(least_ms, least_inferences * steady_ms)
