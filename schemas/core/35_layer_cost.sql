-- Each run's own model among the candidates, and its layers' time beside their work.

CREATE VIEW _logpipe.model_matches AS
WITH checked AS (
    SELECT
        matches.* REPLACE (coalesce(
            if(abs(logged_bytes / size_bytes - 1) > 0.02, 'the log gives another file size', NULL),
            mismatch
        ) AS mismatch),
        count(model_position) OVER (PARTITION BY run_id, model_id) AS matched,
        input_shapes
    FROM (FROM _logpipe.tflite_matches UNION ALL BY NAME FROM _logpipe.onnx_matches) AS matches
    JOIN _logpipe.models ON recording_id = model_id
    LEFT JOIN (
        SELECT run_id, max(mean) AS logged_bytes
        FROM _logpipe.series
        WHERE kind = 'model' AND metric = 'file_size'
        GROUP BY run_id
    ) USING (run_id)
)
-- Of the models that fit, the one that matches the most rows is the run's, unless there is a tie.
SELECT
    * EXCLUDE (matched) REPLACE (coalesce(mismatch, CASE
        WHEN matched < max(matched) FILTER (mismatch IS NULL) OVER (PARTITION BY run_id)
            THEN 'another model fits better'
        WHEN min(model_id) OVER rivals < max(model_id) OVER rivals
            THEN 'another model fits as well, so put each in a folder with its own logs'
    END) AS mismatch)
FROM checked
WINDOW rivals AS (PARTITION BY run_id, matched, mismatch);

CREATE VIEW _logpipe.layer_work AS
SELECT
    run_id, matches.layer, matches.position, basis, weight_dtype,
    model.layer AS model_layer, model.op_type AS model_type, dtype AS model_dtype,
    model.position AS model_position,
    -- The file's shapes do not hold for a run that resized the inputs.
    coalesce(list_has_all(input_shapes, string_split(labels['shape'], ',')), true) AS as_stored,
    coalesce(run_shape, if(as_stored, shape, NULL)) AS model_shape,
    CASE WHEN multiplies IS NOT FALSE
        THEN coalesce(TRY_CAST(run_macs AS BIGINT), if(as_stored, model.macs, NULL))
    END AS macs
FROM _logpipe.model_matches AS matches
JOIN _logpipe.model_layers AS model
    ON recording_id = model_id AND model.subgraph = matches.subgraph AND model.position = model_position
JOIN _logpipe.runs USING (run_id)
WHERE mismatch IS NULL
QUALIFY count(*) OVER (PARTITION BY run_id, matches.layer, matches.position) = 1;

CREATE VIEW _logpipe.layer_cost AS
SELECT
    times.*, matched.* EXCLUDE (run_id, layer, position, as_stored),
    macs / nullif(steady_ms, 0) / 1e6 AS gmacs_per_second
FROM _logpipe.layer_time AS times
LEFT JOIN _logpipe.layer_work AS matched
    ON matched.run_id = times.run_id AND matched.layer = times.layer
        AND matched.position IS NOT DISTINCT FROM times.position;

-- One problem for each model that was a candidate of runs for which none fitted.
CREATE VIEW _logpipe.model_problems AS
WITH verdicts AS (
    SELECT DISTINCT run_id, model_id, mismatch FROM _logpipe.model_matches
),
unmatched AS (
    FROM verdicts
    QUALIFY count(*) FILTER (mismatch IS NULL) OVER (PARTITION BY run_id) = 0
)
SELECT
    path, 'warning' AS severity, 'model_mismatch' AS code, count(*) AS count,
    format(
        'the model was not joined to the profile of {}: {}. Ingest the file that was profiled.',
        min(run), arg_min(mismatch, run)
    ) AS message
FROM unmatched
JOIN _logpipe.runs USING (run_id)
JOIN (SELECT recording_id AS model_id, path FROM _logpipe.recordings) USING (model_id)
GROUP BY model_id, path;
