-- Where the time goes.

CREATE OR REPLACE VIEW layer_time AS
WITH layers AS (
    -- A layer's phases add up to one row.
    SELECT
        run, position, name AS layer, kind,
        min(op_type) AS op_type,
        sum(coalesce(per_pass, mean)) AS mean_ms,
        sum(total) AS total_ms,
        -- Medians do not add, so there is one only where a pass is one call.
        CASE WHEN count(*) = 1 AND count(per_pass) = 0 THEN min(p50) END AS p50_ms
    FROM measures
    WHERE metric = 'time' AND kind IN ('layer', 'element', 'delegate', 'shared')
    GROUP BY run, position, name, kind
),
weighed AS (
    SELECT
        *,
        CASE WHEN bool_and(total_ms IS NOT NULL) OVER (PARTITION BY run)
            THEN total_ms ELSE mean_ms
        END AS weight
    FROM layers
    WHERE coalesce(mean_ms, total_ms) IS NOT NULL
)
SELECT
    run,
    row_number() OVER (PARTITION BY run ORDER BY weight DESC, position, layer, kind) AS rank,
    position, layer, kind, op_type, mean_ms, total_ms,
    weight / nullif(sum(weight) OVER (PARTITION BY run), 0) AS share,
    p50_ms
FROM weighed;

COMMENT ON VIEW layer_time IS 'One row per layer or pipeline element. No moment is counted twice: queues and nested rows stay in measures.';
COMMENT ON COLUMN layer_time.run IS 'The run.';
COMMENT ON COLUMN layer_time.rank IS 'From 1, slowest first: by total_ms, else by mean_ms.';
COMMENT ON COLUMN layer_time.position IS 'Place in the graph, from 0, where the log gives an order.';
COMMENT ON COLUMN layer_time.layer IS 'Its name. Names can repeat.';
COMMENT ON COLUMN layer_time.kind IS 'layer, element, delegate (an opaque partition) or shared (time that no single layer owns).';
COMMENT ON COLUMN layer_time.op_type IS 'The operator or element type, if the log gives it.';
COMMENT ON COLUMN layer_time.mean_ms IS 'Time per pass: an inference, a buffer, a training or forward pass.';
COMMENT ON COLUMN layer_time.total_ms IS 'Time over the whole run. NULL where the log only samples or averages.';
COMMENT ON COLUMN layer_time.share IS 'Its part of all the run''s rows here, 0 to 1.';
COMMENT ON COLUMN layer_time.p50_ms IS 'Median time per pass, where each pass was logged as one call.';

CREATE OR REPLACE MACRO top_layers(k) AS TABLE
SELECT * FROM layer_time WHERE rank <= k ORDER BY run, rank;

COMMENT ON MACRO TABLE top_layers IS 'The first k rows of layer_time for each run.';

CREATE OR REPLACE VIEW op_time AS
SELECT run, op_type, sum(mean_ms) AS mean_ms, sum(share) AS share
FROM layer_time
WHERE op_type IS NOT NULL
GROUP BY run, op_type;

COMMENT ON VIEW op_time IS 'One row per operator type: layer_time added up.';
COMMENT ON COLUMN op_time.run IS 'The run.';
COMMENT ON COLUMN op_time.op_type IS 'The operator type.';
COMMENT ON COLUMN op_time.mean_ms IS 'Time per pass in all layers of this type.';
COMMENT ON COLUMN op_time.share IS 'Their part of the run''s layer time, 0 to 1.';

CREATE OR REPLACE VIEW latency AS
SELECT
    run, name,
    max(n) FILTER (metric = 'latency') AS n,
    max(mean) FILTER (metric = 'latency') AS mean_ms,
    max(p50) FILTER (metric = 'latency') AS p50_ms,
    max(p90) FILTER (metric = 'latency') AS p90_ms,
    max(p99) FILTER (metric = 'latency') AS p99_ms,
    max(min) FILTER (metric = 'latency') AS min_ms,
    max(max) FILTER (metric = 'latency') AS max_ms,
    max(mean) FILTER (metric = 'first') AS first_ms,
    max(mean) FILTER (metric = 'init') AS init_ms
FROM measures
WHERE kind = 'path' AND metric IN ('latency', 'first', 'init')
GROUP BY run, name;

COMMENT ON VIEW latency IS 'One row per end-to-end path, in steady state: warm-up is left out where the log marks it.';
COMMENT ON COLUMN latency.run IS 'The run.';
COMMENT ON COLUMN latency.name IS 'inference; training or forward for nntrainer; source -> sink for GStreamer.';
COMMENT ON COLUMN latency.n IS 'How many passes were timed.';
COMMENT ON COLUMN latency.mean_ms IS 'Their mean.';
COMMENT ON COLUMN latency.p50_ms IS 'Their median.';
COMMENT ON COLUMN latency.p90_ms IS 'The 90th percentile.';
COMMENT ON COLUMN latency.p99_ms IS 'The 99th percentile.';
COMMENT ON COLUMN latency.min_ms IS 'The fastest.';
COMMENT ON COLUMN latency.max_ms IS 'The slowest.';
COMMENT ON COLUMN latency.first_ms IS 'The first inference, which is part of the warm-up.';
COMMENT ON COLUMN latency.init_ms IS 'Time to load and prepare the model.';

CREATE OR REPLACE VIEW throughput AS
SELECT run, name, mean AS per_second
FROM measures
WHERE metric = 'throughput' AND mean IS NOT NULL;

COMMENT ON VIEW throughput IS 'One row per pad or model.';
COMMENT ON COLUMN throughput.run IS 'The run.';
COMMENT ON COLUMN throughput.name IS 'A pad as element.pad, or inference.';
COMMENT ON COLUMN throughput.per_second IS 'Buffers or inferences a second. It need not be 1000 / latency.';
