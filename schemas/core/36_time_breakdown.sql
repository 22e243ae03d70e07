-- What a pass's time is spent on, and where. docs/layers.md describes the parts.

CREATE VIEW _logpipe.time_breakdown AS
WITH types AS (
    SELECT
        run, run_id, kind, op_type,
        CASE WHEN ends_with(note, 'ExecutionProvider') THEN note END AS provider,
        starts_with(layer, 'Delegate/') AS is_kernel,
        count(*) AS layers, sum(steady_ms) AS ms
    FROM (
        FROM _logpipe.layer_rows
        UNION ALL BY NAME
        -- TensorRT times its transfers apart from its layers.
        SELECT run_id, 'Copy ' || name AS op_type, mean AS steady_ms
        FROM _logpipe.series
        WHERE kind = 'nested' AND metric = 'time' AND name IN ('H2D', 'D2H')
    )
    JOIN _logpipe.runs USING (run_id)
    GROUP BY ALL
),
placed AS (
    SELECT
        types.*,
        regexp_replace(lower(op_type), '_| \(.*| ', '', 'g') AS word,
        CASE
            WHEN provider = 'CPUExecutionProvider' OR contains(op_type, 'Flex') THEN 'default'
            WHEN regexp_matches(provider, '^(Xnnpack|Dnnl|ACL|ArmNN)')
                OR contains(lower(op_type), 'xnnpack')
                OR is_kernel AND _logpipe.is_xnnpack_kernel(op_type)
                OR (is_kernel OR kind = 'delegate') AND labels['delegate'] = 'xnnpack'
                THEN 'cpu delegate'
            WHEN provider IS NOT NULL OR kind = 'delegate' OR is_kernel OR source = 'trtexec'
                OR ends_with(op_type, 'Backend')
                THEN 'accelerator'
            -- OpenVINO names the device of the whole run, and none for a layer.
            WHEN starts_with(source, 'openvino') THEN CASE
                WHEN regexp_matches(lower(labels['delegate']), '^(gpu|npu|myriad|gna)[.0-9]*$')
                    THEN 'accelerator'
                WHEN lower(labels['delegate']) = 'cpu' THEN 'default'
            END
            WHEN regexp_matches(source, '^(tflite|onnxruntime|executorch)') THEN 'default'
        END AS place,
        delegation IN ('none', 'partial') AND labels['delegate'] <> 'xnnpack' AS accelerator_asked,
        status = 'ok' AND run_id NOT IN (FROM _logpipe.runs_with_gaps) AS is_whole
    FROM types
    JOIN _logpipe.runs USING (run, run_id)
    WHERE status <> 'failed'
    QUALIFY count(kind) OVER (PARTITION BY run) > 0  -- transfers alone are no profile
),
by_type AS (
    SELECT run, is_whole, part, op_type, sum(layers) AS layers, sum(ms) AS ms
    FROM (
        SELECT
            *,
            CASE
                WHEN regexp_matches(word, '^(memcpy|copy|upload|download)') THEN 'copy'
                WHEN regexp_matches(word, '^(reorder|reformat|(static)?transpose$|permute(copy)?$)')
                    THEN 'layout'
                WHEN regexp_matches(word, '^((de|dynamic)?quantize(linear)?|cast|convert|densify)$')
                    THEN 'conversion'
                WHEN place = 'accelerator' THEN 'accelerator'
                WHEN place IS NULL THEN 'compute'
                WHEN accelerator_asked OR bool_or(place = 'accelerator') OVER of_run THEN 'fallback'
                WHEN place = 'default' AND bool_or(place = 'cpu delegate') OVER of_run THEN 'fallback'
                ELSE 'cpu'
            END AS part
        FROM placed
        WINDOW of_run AS (PARTITION BY run)
    )
    GROUP BY ALL
),
-- Each part, and a row with no part for the rest.
parts AS (
    SELECT
        run, is_whole, part, sum(ms) AS ms, sum(layers)::BIGINT AS layers,
        list(op_type ORDER BY ms DESC, op_type) FILTER (op_type IS NOT NULL) AS op_types
    FROM by_type
    GROUP BY GROUPING SETS ((run, is_whole, part), (run, is_whole))
),
with_rest AS (
    SELECT
        run, is_whole, path,
        CASE WHEN part IS NOT NULL THEN part WHEN latency_ms < ms THEN 'excess'
            WHEN is_whole THEN 'outside' ELSE 'unrecorded'
        END AS part,
        CASE WHEN parts.part IS NULL THEN latency_ms - ms ELSE ms END AS steady_ms,
        CASE WHEN parts.part IS NULL THEN 0 ELSE layers END AS layers,
        coalesce(CASE WHEN parts.part IS NOT NULL THEN op_types END, []) AS op_types
    FROM parts
    LEFT JOIN (
        -- Layer times are means, so the latency is too. A lone inference has only `first_ms`.
        SELECT run, name AS path, coalesce(mean_ms, p50_ms, first_ms) AS latency_ms
        FROM _logpipe.latency
        QUALIFY name = 'inference' OR count(*) OVER (PARTITION BY run) = 1
    ) USING (run)
)
SELECT *, steady_ms / nullif(sum(greatest(steady_ms, 0)) OVER (PARTITION BY run), 0) AS share
FROM with_rest
WHERE steady_ms IS NOT NULL;
