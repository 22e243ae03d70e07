-- The model files that a run may have used. docs/formats/models.md states the rules.

CREATE VIEW _logpipe.model_candidates AS
WITH folders AS NOT MATERIALIZED (
    -- Each recording's folder, and every folder above it.
    SELECT recording_id, depth, parts[:depth] AS folder, depth = len(parts) - 1 AS is_own
    FROM (
        SELECT *, unnest(range(len(parts))) AS depth
        FROM (
            SELECT recording_id, string_split(replace(files[1].location, '\', '/'), '/') AS parts
            FROM _logpipe.recordings
        )
    )
),
offers AS MATERIALIZED (
    -- A model is found by its name from anywhere, and without a name from its own folder.
    SELECT DISTINCT
        recording_id AS model_id, format, folder, given_labels, digests[1] AS digest,
        unnest([name, given_labels['model'], if(is_own, '', NULL)]) AS model_name
    FROM _logpipe.models
    JOIN _logpipe.recordings USING (recording_id)
    JOIN folders USING (recording_id)
),
nearest AS (
    SELECT run_id, labels, format, model_name, folder
    FROM (
        SELECT
            run_id, recording_id, labels, unnest([labels['model'], '']) AS model_name,
            CASE WHEN source = 'tflite' THEN 'tflite'
                WHEN source = 'onnxruntime' OR starts_with(source, 'openvino') THEN 'onnx'
            END AS format
        FROM _logpipe.runs
        WHERE status <> 'failed' AND EXISTS (FROM _logpipe.models)
    )
    JOIN folders USING (recording_id)
    SEMI JOIN offers USING (format, model_name, folder)
    QUALIFY row_number() OVER (PARTITION BY run_id ORDER BY model_name DESC, depth DESC) = 1
)
-- Copies of one file count once.
SELECT run_id, format, min(model_id) AS model_id
FROM (
    FROM nearest
    JOIN offers USING (format, model_name, folder)
    QUALIFY rank() OVER (
        PARTITION BY run_id
        ORDER BY list_has_all(map_entries(labels), map_entries(given_labels)) DESC
    ) = 1
)
GROUP BY run_id, format, digest;

-- Each row of a profile, once for each model that it may be of.
CREATE VIEW _logpipe.candidate_rows AS
SELECT
    run_id, model_id, format, series_id, name AS layer, position, kind,
    op_type, coalesce(subgraph, 0) AS subgraph,
    starts_with(name, 'Delegate/') AS is_kernel,
    coalesce(per_pass / nullif(mean, 0), 1) AS calls_per_pass
FROM _logpipe.series
JOIN _logpipe.model_candidates USING (run_id)
WHERE metric = 'time' AND kind IN ('layer', 'delegate') AND mean IS NOT NULL;
