WITH timings AS NOT MATERIALIZED (
    SELECT *, coalesce(per_pass, mean) AS mean_ms
    FROM _logpipe.usable_series
    WHERE metric = 'time' AND kind IN ('layer', 'delegate', 'shared') AND mean_ms IS NOT NULL
        -- A table that was cut lacks rows, so its shares are too high.
        AND status = 'ok' AND run_id NOT IN (FROM _logpipe.runs_with_gaps)
),
layers AS (
    -- Only rows with phases need adding up, which spares the memory to group all the others.
    SELECT run, kind, name, op_type, mean_ms, total, NULL AS update_ms
    FROM timings
    WHERE phase IS NULL
    UNION ALL
    SELECT
        run, kind, name, min(op_type), sum(mean_ms), sum(total),
        max(coalesce(mean, mean_ms)) FILTER (phase = 'update')
    FROM timings
    WHERE phase IS NOT NULL
    GROUP BY run, position, name, kind
),
types AS (
    SELECT
        run, kind, op_type,
        count(*) AS layers,
        count(total) AS totals,
        sum(mean_ms) AS type_ms,
        sum(total) AS type_total,
        max(mean_ms, 2) AS top_two_ms,
        arg_max(name, mean_ms) AS layer,
        arg_max_null(total, mean_ms) AS layer_total,
        arg_max_null(update_ms, mean_ms) AS update_ms
    FROM layers
    GROUP BY run, kind, op_type
),
leading_type AS (
    -- A layer with over half the time is in the type with the most.
    SELECT
        *,
        top_two_ms[1] AS layer_ms,
        greatest(top_two_ms[2], list_sort(list(top_two_ms[1]) OVER whole, 'DESC')[2]) AS next_ms,
        sum(layers) OVER whole AS all_layers,
        sum(type_ms) OVER whole AS all_ms,
        CASE WHEN sum(totals) OVER whole = all_layers THEN sum(type_total) OVER whole END AS all_total
    FROM types
    WINDOW whole AS (PARTITION BY run)
    QUALIFY row_number() OVER (PARTITION BY run ORDER BY type_ms DESC, kind, op_type) = 1
),
leaders AS (
    SELECT
        *,
        coalesce(layer_total / nullif(all_total, 0), layer_ms / all_ms) AS layer_share,
        coalesce(type_total / nullif(all_total, 0), type_ms / all_ms) AS type_share,
        -- A trace times an update together with a step of the next layer.
        regexp_extract(layer, ' \+ (.*) (derivative|gradient|forward)$', 1) AS partner
    FROM leading_type
    WHERE all_layers >= 3 AND all_ms > 0
),
context AS (
    SELECT
        run,
        max(mean) FILTER (kind = 'overhead') AS tracing_ms,
        max(coalesce(p50, mean)) FILTER (kind = 'path') AS latency_ms
    FROM _logpipe.usable_series
    WHERE name IN ('tracing', 'inference')
        AND (kind = 'overhead' AND metric = 'time' OR kind = 'path' AND metric = 'latency')
    GROUP BY run
),
forward_steps AS (
    SELECT run, name AS partner, max(mean) AS partner_ms
    FROM _logpipe.usable_series
    WHERE phase = 'forward' AND kind = 'layer' AND metric = 'time'
    GROUP BY run, name
),
diagnosed AS (
    SELECT
        *,
        layer_share >= 0.5 AND layer_ms >= 1.5 * next_ms AND layer_ms >= 10 * coalesce(tracing_ms, 0)
            AS stands_out,
        CASE
            WHEN stands_out AND kind = 'layer' THEN 'dominant_layer'
            -- A backward step costs a few forward ones at most, so the rest is the update's.
            WHEN stands_out AND update_ms IS NOT NULL THEN
                CASE WHEN partner = '' OR update_ms >= 10 * partner_ms THEN 'dominant_update'
                    ELSE 'dominant_shared_step'
                END
            WHEN kind = 'layer' AND op_type IS NOT NULL AND layers > 1 AND type_share > 0.5
                THEN 'dominant_operator'
        END AS code,
        CASE code WHEN 'dominant_operator' THEN type_share ELSE layer_share END AS share,
        CASE code WHEN 'dominant_operator' THEN type_ms ELSE layer_ms END AS pass_ms
    FROM leaders
    LEFT JOIN context USING (run)
    LEFT JOIN forward_steps USING (run, partner)
    -- Otherwise the time goes elsewhere, or a slow first pass has swamped the rows.
    WHERE latency_ms IS NULL OR all_ms BETWEEN latency_ms / 2 AND latency_ms * 2
)
SELECT
    run,
    CASE code WHEN 'dominant_update' THEN 'warning' ELSE 'info' END AS severity,
    code,
    CASE code
        WHEN 'dominant_operator' THEN op_type
        WHEN 'dominant_update' THEN regexp_replace(layer, '^(.*) \+ .*', '\1')
        ELSE layer
    END AS subject,
    concat(
        CASE code
            WHEN 'dominant_layer' THEN concat(layer, ' (' || op_type || ')', ' takes ')
            WHEN 'dominant_operator' THEN concat('The ', layers, ' layers of type ', op_type, ' take ')
            ELSE 'The ' || subject || ' takes '
        END,
        _logpipe.percent(share), ' of all layer time, ', _logpipe.ms(pass_ms), ' a pass',
        CASE code
            WHEN 'dominant_layer' THEN '. Start there: make it smaller, or find it a faster kernel.'
            WHEN 'dominant_operator' THEN '. Try a faster kernel or delegate for that type.'
            WHEN 'dominant_update' THEN concat(
                CASE partner WHEN '' THEN ', with any overhead that the profile leaves unnamed'
                    ELSE ', with a small step of ' || partner || ' that is timed together with it'
                END,
                '. Try a cheaper optimizer, a larger batch or fewer trainable weights.'
            )
            ELSE ', and the trace cannot tell the two apart. Record a profile report, which can.'
        END
    ) AS message,
    'layers' AS topic,
    CASE code
        WHEN 'dominant_operator' THEN 'SELECT op_type, mean_ms, share FROM op_time'
        ELSE 'SELECT layer, op_type, mean_ms, share FROM layer_time'
    END || ' WHERE run = ' || _logpipe.literal(run) || ' ORDER BY share DESC LIMIT 10' AS query,
    share * CASE code WHEN 'dominant_operator' THEN 0.6 ELSE 0.8 END AS weight
FROM diagnosed
WHERE code IS NOT NULL
