-- What an inference's time is spent on, and where. docs/layers.md describes the parts.

CREATE VIEW _logpipe.time_by_part AS
WITH types AS (
    SELECT
        run, run_id, kind, op_type,
        if(ends_with(note, 'ExecutionProvider'), note, NULL) AS provider,
        starts_with(layer, 'Delegate/') OR starts_with(op_type, 'Delegate/') AS is_kernel,
        count(*) AS layers, sum(steady_ms) AS ms
    FROM _logpipe.layer_rows
    JOIN _logpipe.runs USING (run_id)
    WHERE kind <> 'shared' AND op_type IS NOT NULL
    GROUP BY ALL
),
placed AS (
    SELECT
        types.*,
        regexp_replace(lower(op_type), '^delegate/|_| \(.*| ', '', 'g') AS word,
        CASE
            WHEN provider = 'CPUExecutionProvider' THEN 'default'
            WHEN regexp_matches(provider, '^(Xnnpack|Dnnl|ACL|ArmNN)') THEN 'cpu delegate'
            WHEN provider IS NOT NULL THEN 'accelerator'
            WHEN contains(op_type, 'Flex') THEN 'default'
            WHEN contains(lower(op_type), 'xnnpack') OR is_kernel AND _logpipe.is_xnnpack_kernel(op_type)
                THEN 'cpu delegate'
            WHEN kind = 'delegate' OR is_kernel THEN 'accelerator'
            -- OpenVINO names the device of the whole run, and none for a layer.
            WHEN starts_with(source, 'openvino')
                AND regexp_matches(lower(labels['delegate']), 'gpu|npu|myriad|gna')
                THEN if(starts_with(lower(labels['delegate']), 'hetero'), 'unknown', 'accelerator')
            WHEN regexp_matches(source, '^(tflite|onnxruntime|openvino)') THEN 'default'
            ELSE 'unknown'
        END AS place,
        delegation IN ('none', 'partial') AND labels['delegate'] IS DISTINCT FROM 'xnnpack'
            AND NOT starts_with(source, 'onnxruntime') AS accelerator_asked
    FROM types
    JOIN _logpipe.runs USING (run, run_id)
    WHERE status <> 'failed'
)
SELECT
    run, run_id, op_type, layers, ms,
    CASE
        WHEN regexp_matches(word, '^(memcpy|copy|upload|download)') THEN 'copy'
        WHEN regexp_matches(word, '^(reorder|reformat|(static)?transpose$|permute$)') THEN 'layout'
        WHEN regexp_matches(word, '^((de|dynamic)?quantize(linear)?|cast|convert|densify)$')
            THEN 'conversion'
        WHEN place = 'accelerator' THEN 'accelerator'
        WHEN place = 'unknown' THEN 'compute'
        WHEN accelerator_asked OR bool_or(place = 'accelerator') OVER of_run THEN 'fallback'
        WHEN place = 'default' AND bool_or(place = 'cpu delegate') OVER of_run THEN 'fallback'
        ELSE 'cpu'
    END AS part
FROM placed
WINDOW of_run AS (PARTITION BY run);

CREATE VIEW _logpipe.time_breakdown AS
WITH parts AS (
    SELECT
        run, run_id, part, sum(ms) AS ms, sum(layers)::BIGINT AS layers,
        list(op_type ORDER BY ms DESC, op_type) AS op_types
    FROM (
        SELECT run, run_id, part, op_type, sum(ms) AS ms, sum(layers) AS layers
        FROM _logpipe.time_by_part
        GROUP BY ALL
    )
    GROUP BY run, run_id, part
),
totals AS (
    SELECT
        parts.*, latency_ms,
        latency_ms - sum(ms) OVER (PARTITION BY run) AS rest_ms,
        row_number() OVER (PARTITION BY run ORDER BY part) = 1 AS carries_rest,
        status = 'ok' AND run_id NOT IN (FROM _logpipe.runs_with_gaps) AS is_whole
    FROM parts
    JOIN (SELECT run, status FROM _logpipe.runs) USING (run)
    LEFT JOIN (
        -- Layer times are means, so the latency is too. A lone inference has only `first_ms`.
        SELECT run, coalesce(mean_ms, p50_ms, first_ms) AS latency_ms
        FROM _logpipe.latency
        WHERE name = 'inference'
    ) USING (run)
),
with_rest AS (
    SELECT
        run, run_id, latency_ms, is_whole,
        CASE WHEN NOT is_rest THEN part WHEN rest_ms < 0 THEN 'excess'
            WHEN is_whole THEN 'outside' ELSE 'unrecorded'
        END AS part,
        if(is_rest, rest_ms, ms) AS steady_ms,
        if(is_rest, 0, layers) AS layers,
        if(is_rest, [], op_types) AS op_types
    FROM (
        SELECT *, unnest(if(carries_rest AND rest_ms IS NOT NULL, [false, true], [false])) AS is_rest
        FROM totals
    )
)
SELECT *, steady_ms / nullif(sum(greatest(steady_ms, 0)) OVER (PARTITION BY run), 0) AS share
FROM with_rest;
