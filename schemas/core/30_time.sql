-- Where the time goes.

CREATE VIEW _logpipe.layer_time AS
WITH layers AS (
    -- A layer's phases add up to one row.
    SELECT
        run, run_id, position, name AS layer, kind,
        min(op_type) AS op_type, min(subgraph) AS subgraph, min(series_id) AS series_id,
        min(note) FILTER (metric NOT IN ('steady', 'first')) AS note,
        sum(coalesce(per_pass, mean)) FILTER (metric = 'time') AS mean_ms,
        sum(total) FILTER (metric = 'time') AS total_ms,
        -- Medians do not add, so there is one only where a pass is one call.
        CASE WHEN count(*) FILTER (metric = 'time') = 1 AND count(per_pass) = 0
            THEN min(p50) FILTER (metric = 'time')
        END AS p50_ms,
        sum(mean) FILTER (metric = 'steady') AS after_warm_up_ms,
        sum(mean) FILTER (metric = 'first') AS first_ms,
        sum(coalesce(per_pass, mean)) FILTER (metric IN ('cycles', 'ticks')) AS cycles
    FROM _logpipe.measures
    WHERE metric IN ('time', 'steady', 'first', 'cycles', 'ticks')
        AND kind IN ('layer', 'element', 'delegate', 'shared')
    GROUP BY run, run_id, position, name, kind
),
weighed AS (
    SELECT
        *,
        coalesce(after_warm_up_ms, mean_ms) AS steady_ms,
        CASE
            WHEN count(after_warm_up_ms) OVER of_run > 0 THEN coalesce(after_warm_up_ms, mean_ms)
            WHEN count(total_ms) OVER of_run = count(*) OVER of_run THEN total_ms
            WHEN count(mean_ms) OVER of_run > 0 THEN mean_ms
            ELSE cycles
        END AS weight
    FROM layers
    WHERE coalesce(mean_ms, total_ms, cycles) IS NOT NULL
    WINDOW of_run AS (PARTITION BY run)
)
SELECT
    run,
    row_number() OVER (PARTITION BY run ORDER BY weight DESC, position, layer, kind) AS rank,
    position, layer, kind, op_type, mean_ms, total_ms,
    weight / nullif(sum(weight) OVER (PARTITION BY run), 0) AS share,
    p50_ms, steady_ms, first_ms, run_id, series_id, subgraph, note, cycles
FROM weighed;

CREATE VIEW _logpipe.op_time AS
SELECT run, op_type, sum(mean_ms) AS mean_ms, sum(share) AS share, sum(steady_ms) AS steady_ms
FROM _logpipe.layer_time
WHERE op_type IS NOT NULL
GROUP BY run, op_type;

CREATE VIEW _logpipe.latency AS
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
FROM _logpipe.measures
WHERE kind = 'path' AND metric IN ('latency', 'first', 'init')
GROUP BY run, name;

CREATE VIEW _logpipe.throughput AS
SELECT run, name, mean AS per_second
FROM _logpipe.measures
-- A sink's rate is here under the name of its pad.
WHERE metric = 'throughput' AND mean IS NOT NULL AND kind <> 'sink';
