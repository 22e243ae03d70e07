-- What the rules about layers and accelerators share.

-- What is known to help an operator on this runtime. NULL where nothing is.
CREATE MACRO _logpipe.speed_advice(source, labels, delegation, op_type) AS
CASE
    WHEN starts_with(source, 'tflite') AND labels['xnnpack'] = 'false' AND labels['delegate'] = 'cpu'
        AND regexp_matches(op_type, 'CONV(_2D)?$|^FULLY_CONNECTED$|^BATCH_MATMUL$')
        THEN ' XNNPACK was off, and has kernels for this: try --use_xnnpack=true.'
    WHEN starts_with(source, 'onnxruntime') AND labels['precision'] = 'fp32'
        AND delegation IS NULL AND op_type IN ('MatMul', 'Gemm')
        THEN ' The run is in fp32: try int8 weights, with onnxruntime.quantization.quantize_dynamic.'
END;

-- Each run's operator type with the most time, and that type's slowest row. A row with over half
-- of all the time is always that one.
CREATE VIEW _logpipe.layer_leaders AS
WITH thresholds AS (
    SELECT 3 AS least_rows, 0.5 AS least_share, 1.5 AS least_lead, 10 AS least_times_tracing
),
types AS (
    SELECT
        run, run_id, kind, op_type,
        count(*) AS layers, sum(steady_ms) AS type_ms,
        max(steady_ms, 2) AS top_two_ms,
        arg_max(layer, steady_ms) AS layer
    FROM _logpipe.layer_rows
    JOIN _logpipe.runs USING (run_id)
    GROUP BY run, run_id, kind, op_type
),
leaders AS (
    SELECT
        *,
        top_two_ms[1] AS layer_ms,
        greatest(top_two_ms[2], list_sort(list(top_two_ms[1]) OVER whole, 'DESC')[2]) AS next_ms,
        sum(layers) OVER whole AS all_rows,
        sum(type_ms) OVER whole AS all_ms
    FROM types
    WINDOW whole AS (PARTITION BY run)
    QUALIFY row_number() OVER (PARTITION BY run ORDER BY type_ms DESC, kind, op_type) = 1
),
context AS (
    SELECT
        run_id,
        max(mean) FILTER (kind = 'overhead') AS tracing_ms,
        max(coalesce(p50, mean)) FILTER (kind = 'path') AS latency_ms
    FROM _logpipe.series
    WHERE name = 'tracing' AND kind = 'overhead' AND metric = 'time'
        OR name = 'inference' AND kind = 'path' AND metric = 'latency'
    GROUP BY run_id
)
SELECT
    leaders.*, source, labels, delegation,
    layer_ms / all_ms AS layer_share, type_ms / all_ms AS type_share,
    layer_share >= least_share AND layer_ms >= least_lead * next_ms
        AND layer_ms >= least_times_tracing * coalesce(tracing_ms, 0) AS stands_out,
    'SELECT layer, op_type, steady_ms, share FROM layer_time WHERE run = '
        || _logpipe.literal(run) || ' ORDER BY rank LIMIT 10' AS query
FROM leaders
JOIN _logpipe.runs USING (run, run_id)
LEFT JOIN context USING (run_id)
CROSS JOIN thresholds
WHERE all_rows >= least_rows AND all_ms > 0
    -- A table that was cut lacks rows, so its shares are too high.
    AND status = 'ok' AND run_id NOT IN (FROM _logpipe.runs_with_gaps)
    -- Otherwise the time goes elsewhere, or a slow first pass has swamped the rows.
    AND (latency_ms IS NULL OR all_ms BETWEEN latency_ms / 2 AND latency_ms * 2);

-- Every run but those on a GNA, which has rules of its own, with what its accelerator took.
CREATE VIEW _logpipe.delegations AS
SELECT
    run, source, status, delegation, labels, taken, nodes, latency_ms,
    coalesce(provider, labels['delegate'], 'accelerator') AS subject,
    -- Each runtime has its own word for it.
    CASE
        WHEN starts_with(source, 'onnxruntime') THEN concat_ws(' ', 'The', provider, 'execution provider')
        WHEN labels['delegate'] IS NULL THEN 'The accelerator'
        WHEN starts_with(source, 'openvino') THEN 'The ' || subject || ' device'
        WHEN starts_with(source, 'executorch') THEN 'The ' || subject || ' backend'
        ELSE 'The ' || subject || ' delegate'
    END AS accelerator,
    'SELECT labels, delegation, metric, unit, mean FROM runs LEFT JOIN (FROM measures WHERE metric'
        || ' IN (''delegated_nodes'', ''nodes'', ''latency'')) USING (run) WHERE run = '
        || _logpipe.literal(run) AS query
FROM _logpipe.runs
LEFT JOIN (
    SELECT
        run_id,
        TRY_CAST(max(mean) FILTER (metric = 'delegated_nodes') AS BIGINT) AS taken,
        TRY_CAST(max(mean) FILTER (metric = 'nodes') AS BIGINT) AS nodes,
        max(coalesce(p50, mean)) FILTER (metric = 'latency') AS latency_ms,
        bool_or(kind = 'gna') AS on_gna
    FROM _logpipe.series
    WHERE kind IN ('model', 'path', 'gna')
    GROUP BY run_id
) USING (run_id)
LEFT JOIN (
    SELECT run_id, replace(min(provider), 'ExecutionProvider', '') AS provider
    FROM _logpipe.nodes
    WHERE provider <> 'CPUExecutionProvider'
    GROUP BY run_id
) USING (run_id)
WHERE on_gna IS NOT TRUE;

-- A GNA's counters, added up over the utterances of a run.
CREATE VIEW _logpipe.gna_totals AS
SELECT
    run, run_id,
    count(total) > 0 AS measured,
    sum(calls) AS all_calls,
    sum(frames) FILTER (calls IS NOT NULL) AS all_frames,
    sum(stall) / nullif(sum(total) FILTER (stall IS NOT NULL), 0) AS stalled,
    -- The reader decides this, as it knows the batch size.
    run_id IN (SELECT run_id FROM _logpipe.problems WHERE code = 'fell_back' AND run_id IS NOT NULL)
        AS fell_back,
    'SELECT * FROM gna WHERE run = ' || _logpipe.literal(run) || ' ORDER BY utterance' AS query
FROM _logpipe.gna_counters
WHERE status <> 'failed'
GROUP BY run, run_id;
