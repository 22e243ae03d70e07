-- A weight update takes most of the time. A trace times it together with a step of the next layer;
-- if that layer is heavy enough to be the cause, the code is dominant_shared_step instead.
WITH thresholds AS (SELECT 10 AS least_times_forward),  -- a backward step costs a few forward ones
steps AS NOT MATERIALIZED (
    SELECT run_id, name, phase, max(coalesce(mean, per_pass)) AS ms
    FROM _logpipe.series
    WHERE metric = 'time' AND phase IN ('update', 'forward')
    GROUP BY ALL
),
updates AS (
    SELECT
        leaders.*,
        partner = '' OR coalesce(own.ms >= least_times_forward * forward.ms, false) AS is_update
    FROM (
        SELECT *, regexp_extract(layer, ' \+ (.*) (derivative|gradient|forward)$', 1) AS partner
        FROM _logpipe.layer_leaders
        WHERE stands_out AND kind <> 'layer'
    ) AS leaders
    JOIN steps AS own ON own.run_id = leaders.run_id AND own.name = layer AND own.phase = 'update'
    LEFT JOIN steps AS forward
        ON forward.run_id = leaders.run_id AND forward.name = partner AND forward.phase = 'forward'
    CROSS JOIN thresholds
)
SELECT
    run,
    if(is_update, 'warning', 'info') AS severity,
    if(is_update, 'dominant_update', 'dominant_shared_step') AS code,
    if(is_update, regexp_replace(layer, '^(.*) \+ .*', '\1'), layer) AS subject,
    format(
        'The {} takes {} of all layer time, {} a pass, {}. {}',
        subject, _logpipe.percent(layer_share), _logpipe.ms(layer_ms),
        CASE WHEN NOT is_update THEN 'and the trace cannot tell the two apart'
            WHEN partner = '' THEN 'with any overhead that the profile leaves unnamed'
            ELSE 'with a small step of ' || partner || ' that is timed together with it'
        END,
        if(
            is_update, 'Try a cheaper optimizer, a larger batch or fewer trainable weights.',
            'Record a profile report, which can.'
        )
    ) AS message,
    'layers' AS topic, query, 0.8 * layer_share AS weight
FROM updates
