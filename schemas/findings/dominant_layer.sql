-- One layer takes most of the time. core/74_rule_inputs.sql has the thresholds of `stands_out`.
SELECT
    run, 'info' AS severity, 'dominant_layer' AS code, layer AS subject,
    format(
        '{} takes {} of all layer time, {} a pass.{}',
        concat(layer, ' (' || nullif(op_type, layer) || ')'),
        _logpipe.percent(layer_share), _logpipe.ms(layer_ms),
        coalesce(_logpipe.speed_advice(source, labels, delegation, op_type), '')
    ) AS message,
    'layers' AS topic, query, 0.8 * layer_share AS weight
FROM _logpipe.layer_leaders
WHERE stands_out AND kind = 'layer'
