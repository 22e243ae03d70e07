-- Layers that multiply far more slowly than the rest of their run. The usual rate is the one at
-- which the run's median multiplication is done.
WITH thresholds AS (SELECT 5 AS least_times_slower, 0.25 AS least_share_at_stake, 4 AS least_layers),
counted AS (
    -- The median, where it is lower, keeps one interrupted pass from making a layer slow.
    SELECT
        run, times.run_id, model_layer, model_type, macs, least(steady_ms, p50_ms) AS ms,
        macs / ms / 1e6 AS rate,
        sum(steady_ms) OVER (PARTITION BY run) AS all_ms
    FROM (
        FROM _logpipe.layer_rows
        SEMI JOIN _logpipe.model_candidates USING (run_id)
        JOIN _logpipe.runs USING (run_id)
    ) AS times
    LEFT JOIN _logpipe.layer_work AS work
        ON work.run_id = times.run_id AND work.layer = times.layer
            AND work.position IS NOT DISTINCT FROM times.position
    QUALIFY macs > 0 AND ms > 0
),
usual AS (
    SELECT *, min(rate) FILTER (macs_so_far >= all_macs / 2) OVER (PARTITION BY run) AS usual_rate
    FROM (
        SELECT
            *,
            sum(macs) OVER (PARTITION BY run ORDER BY rate) AS macs_so_far,
            sum(macs) OVER (PARTITION BY run) AS all_macs,
            count(*) OVER (PARTITION BY run) AS all_layers
        FROM counted
    )
),
slow AS (
    SELECT
        run, run_id, usual_rate, all_ms, all_macs, least_share_at_stake,
        count(*) AS layers, sum(ms) AS slow_ms, sum(macs) AS slow_macs,
        sum(ms - macs / usual_rate / 1e6) AS at_stake_ms,
        list(model_layer ORDER BY ms DESC, model_layer) AS names,
        string_agg(DISTINCT model_type, ', ' ORDER BY model_type) AS types,
        arg_max(model_type, ms) AS main_type
    FROM usual, thresholds
    WHERE rate * least_times_slower <= usual_rate AND all_layers >= least_layers
    GROUP BY run, run_id, usual_rate, all_ms, all_macs, least_share_at_stake
)
SELECT
    run, 'warning' AS severity, 'slow_layers' AS code, names[1] AS subject,
    format(
        '{} ({}) {} at {} GMAC/s where this run''s usual rate is {}: {} of the layer time for {} '
            || 'of the arithmetic. At the usual rate, {} a pass would be saved.{}',
        concat(array_to_string(names[:3], ', '), if(layers > 3, format(' and {} more', layers - 3), '')),
        types, if(layers > 1, 'run', 'runs'),
        _logpipe.figure(slow_macs / slow_ms / 1e6), _logpipe.figure(usual_rate),
        _logpipe.percent(slow_ms / all_ms), _logpipe.percent(slow_macs / all_macs),
        _logpipe.ms(at_stake_ms), coalesce(_logpipe.speed_advice(source, labels, delegation, main_type), '')
    ) AS message,
    'layers' AS topic,
    'SELECT model_layer, op_type, steady_ms, macs, gmacs_per_second FROM layer_cost WHERE run = '
        || _logpipe.literal(run) || ' AND macs > 0 ORDER BY steady_ms DESC' AS query,
    least(1, at_stake_ms / all_ms) AS weight
FROM slow
JOIN _logpipe.runs USING (run, run_id)
WHERE at_stake_ms >= least_share_at_stake * all_ms
    AND status = 'ok' AND run_id NOT IN (FROM _logpipe.runs_with_gaps)
