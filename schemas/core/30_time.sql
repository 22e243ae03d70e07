-- Where the time goes.

CREATE VIEW _logpipe.layer_time AS
WITH layers AS (
    -- A layer's phases add up to one row.
    SELECT
        run, position, name AS layer, kind,
        min(op_type) AS op_type,
        sum(coalesce(per_pass, mean)) AS mean_ms,
        sum(total) AS total_ms,
        -- Medians do not add, so there is one only where a pass is one call.
        CASE WHEN count(*) = 1 AND count(per_pass) = 0 THEN min(p50) END AS p50_ms
    FROM _logpipe.measures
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

CREATE VIEW _logpipe.op_time AS
SELECT run, op_type, sum(mean_ms) AS mean_ms, sum(share) AS share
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
WHERE metric = 'throughput' AND mean IS NOT NULL;
