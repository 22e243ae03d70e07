WITH counts AS (
    SELECT
        run_id,
        TRY_CAST(max(mean) FILTER (metric = 'delegated_nodes') AS BIGINT) AS taken,
        TRY_CAST(max(mean) FILTER (metric = 'nodes') AS BIGINT) AS nodes,
        max(coalesce(p50, mean)) FILTER (metric = 'latency') AS latency_ms,
        bool_or(kind = 'gna') AS on_gna
    FROM _logpipe.series
    WHERE kind IN ('model', 'path', 'gna')
    GROUP BY run_id
),
asked AS (
    SELECT
        *,
        labels['delegate'] AS delegate,
        coalesce('The ' || delegate || ' delegate', 'The accelerator') AS who,
        1 - taken / nullif(nodes, 0) AS left_over
    FROM _logpipe.runs
    LEFT JOIN counts USING (run_id)
    WHERE (delegation = 'failed' OR delegation IN ('none', 'partial') AND status <> 'failed')
        AND on_gna IS NOT TRUE
)
SELECT
    run,
    CASE WHEN delegation <> 'partial' OR left_over >= 0.2 THEN 'warning' ELSE 'info' END AS severity,
    'delegate_' || CASE delegation WHEN 'none' THEN 'unused' ELSE delegation END AS code,
    coalesce(delegate, 'accelerator') AS subject,
    who || CASE delegation
        WHEN 'none' THEN concat(
            ' was asked for and took nothing, so the model ran on the CPU',
            ', at ' || _logpipe.ms(latency_ms) || ' an inference',
            '. Check that the device has that accelerator, and that it supports the model''s ',
            'operators and types.'
        )
        WHEN 'failed' THEN
            ' could not be applied, so nothing here measures it. The reason is in logpipe problems.'
        ELSE concat(
            ' took ',
            coalesce(taken || ' of the model''s ' || nodes || ' nodes', 'only a part of the model'),
            ', and the rest ran outside it. Profile the operators to see what the rest costs, ',
            'and replace those that it does not support.'
        )
    END AS message,
    'run' AS topic,
    CASE delegation
        WHEN 'failed' THEN 'SELECT delegation, code, message FROM runs LEFT JOIN problems USING (run)'
        ELSE 'SELECT labels[''delegate''] AS delegate, delegation, metric, unit, mean FROM runs'
            || ' LEFT JOIN (FROM measures WHERE metric IN (''delegated_nodes'', ''nodes'', ''latency''))'
            || ' USING (run)'
    END || ' WHERE run = ' || _logpipe.literal(run) AS query,
    CASE delegation WHEN 'none' THEN 0.9 WHEN 'failed' THEN 0.7
        ELSE 0.2 + 0.5 * greatest(0, coalesce(left_over, 0.5))
    END AS weight
FROM asked
