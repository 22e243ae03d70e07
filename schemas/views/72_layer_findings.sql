-- What takes most of a model's time. Shares are those of layer_time, got without ranking every row.

CREATE OR REPLACE VIEW _logpipe.layer_findings AS
WITH layers AS (
    SELECT
        run, kind, name,
        min(op_type) AS op_type,
        bool_and(phase = 'update') AS is_update,
        max(mean) AS call_ms,
        max(mean) FILTER (phase = 'forward') AS forward_ms,
        sum(coalesce(per_pass, mean)) AS mean_ms,
        sum(total) AS total_ms
    FROM _logpipe.judged
    WHERE metric = 'time' AND kind IN ('layer', 'delegate', 'shared')
        AND status = 'ok' AND run_id NOT IN (FROM _logpipe.holed_runs)
    GROUP BY run, position, name, kind
    HAVING coalesce(mean_ms, total_ms) IS NOT NULL
),
sums AS (
    SELECT
        run,
        count(total_ms) = count(*) AS by_total,
        CASE WHEN by_total THEN sum(total_ms) ELSE sum(mean_ms) END AS all_weight,
        CASE WHEN by_total THEN max(total_ms, 2) ELSE max(mean_ms, 2) END[2] AS second_weight,
        sum(mean_ms) AS all_ms
    FROM layers
    GROUP BY run
    HAVING count(*) >= 3
),
context AS (
    SELECT
        run,
        max(mean) FILTER (kind = 'overhead') AS tracing_ms,
        max(coalesce(p50, mean)) FILTER (kind = 'path') AS latency_ms
    FROM _logpipe.judged
    WHERE kind = 'overhead' AND name = 'tracing' AND metric = 'time'
        OR kind = 'path' AND name = 'inference' AND metric = 'latency'
    GROUP BY run
),
trusted AS (
    SELECT * FROM sums LEFT JOIN context USING (run)
    -- Otherwise the time goes elsewhere, or a slow first pass has swamped the rows.
    WHERE all_weight > 0 AND (latency_ms IS NULL OR all_ms BETWEEN latency_ms / 2 AND latency_ms * 2)
),
shares AS (
    SELECT
        layers.*, tracing_ms,
        CASE WHEN by_total THEN total_ms ELSE mean_ms END / all_weight AS share,
        second_weight / all_weight AS second_share
    FROM layers
    JOIN trusted USING (run)
),
leaders AS (
    SELECT
        *,
        regexp_extract(name, '^(update of .*) \+ ', 1) AS the_update,
        -- A trace times an update together with the next layer's step.
        regexp_extract(name, ' \+ (.*) (derivative|gradient|forward)$', 1) AS partner
    FROM shares
    WHERE share >= 0.5 AND share >= 1.5 * second_share AND mean_ms >= 10 * coalesce(tracing_ms, 0)
        AND (kind = 'layer' OR is_update)
),
single AS (
    SELECT
        leaders.*,
        CASE WHEN kind = 'layer' THEN 'dominant_layer'
            -- A backward step costs a few forward ones at most, so the rest is the update's.
            WHEN partner = '' OR call_ms >= 10 * partner_ms THEN 'dominant_update'
            ELSE 'dominant_shared_step'
        END AS code
    FROM leaders
    LEFT JOIN (
        SELECT run, name AS partner, max(forward_ms) AS partner_ms
        FROM layers WHERE forward_ms IS NOT NULL GROUP BY run, name
    ) USING (run, partner)
),
types AS (
    SELECT run, op_type, count(*) AS layers, sum(share) AS share, sum(mean_ms) AS mean_ms
    FROM shares
    WHERE kind = 'layer' AND op_type IS NOT NULL
    GROUP BY run, op_type
    HAVING sum(share) > 0.5 AND count(*) > 1
)
SELECT
    run,
    CASE code WHEN 'dominant_update' THEN 'warning' ELSE 'info' END AS severity,
    code,
    CASE code WHEN 'dominant_update' THEN coalesce(nullif(the_update, ''), name) ELSE name END
        AS subject,
    concat(
        CASE code WHEN 'dominant_layer' THEN name ELSE 'The ' || subject END,
        CASE code WHEN 'dominant_layer' THEN ' (' || op_type || ')' END,
        ' takes ', _logpipe.percent(share), ' of all layer time',
        ', ' || _logpipe.ms(mean_ms) || ' a pass',
        CASE code
            WHEN 'dominant_layer' THEN '. Start there: make it smaller, or find it a faster kernel.'
            WHEN 'dominant_update' THEN concat(
                CASE partner WHEN '' THEN ', with any overhead that the profile leaves unnamed'
                    ELSE ', with a small step of ' || partner || ' that is timed together with it'
                END,
                '. Try a cheaper optimizer, a larger batch or fewer trainable weights.'
            )
            ELSE ', and the trace cannot tell the two apart. A profile report of the same run can.'
        END
    ) AS message,
    'layers' AS topic,
    'SELECT rank, layer, op_type, mean_ms, share FROM layer_time WHERE run = '
        || _logpipe.literal(run) || ' ORDER BY rank LIMIT 10' AS query,
    0.8 * share AS weight
FROM single
UNION ALL
SELECT
    run, 'info', 'dominant_operator', op_type,
    concat(
        'The ', layers, ' layers of type ', op_type, ' take ', _logpipe.percent(share),
        ' of all layer time', ', ' || _logpipe.ms(mean_ms) || ' a pass',
        '. Look for a faster kernel or delegate for that type, or use less of it.'
    ),
    'layers',
    'SELECT op_type, mean_ms, share FROM op_time WHERE run = ' || _logpipe.literal(run)
        || ' ORDER BY share DESC LIMIT 10',
    0.6 * share
FROM types
ANTI JOIN leaders USING (run);
