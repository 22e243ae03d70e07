-- The layers of one type take most of the time, and none of them stands out.
WITH thresholds AS (SELECT 0.5 AS least_share)
SELECT
    run, 'info' AS severity, 'dominant_operator' AS code, op_type AS subject,
    format(
        'The {} layers of type {} take {} of all layer time, {} a pass.{}',
        layers, op_type, _logpipe.percent(type_share), _logpipe.ms(type_ms),
        coalesce(_logpipe.speed_advice(source, labels, delegation, op_type), '')
    ) AS message,
    'layers' AS topic,
    'SELECT op_type, steady_ms, share FROM op_time WHERE run = ' || _logpipe.literal(run)
        || ' ORDER BY share DESC LIMIT 10' AS query,
    0.6 * type_share AS weight
FROM _logpipe.layer_leaders, thresholds
WHERE NOT stands_out AND kind = 'layer' AND op_type IS NOT NULL AND layers > 1
    AND type_share > least_share
