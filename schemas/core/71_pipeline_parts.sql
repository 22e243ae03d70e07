-- What holds a streaming pipeline back. Links are not logged: "before" means an earlier position.

CREATE VIEW _logpipe.timed_stages AS
WITH figures AS (
    SELECT
        run,
        -- A pad's rate goes to its element, and numbered outputs mark one that branches.
        CASE WHEN kind = 'pad' THEN regexp_replace(name, '\.src(_\d+)?$', '') ELSE name END AS stage,
        bool_or(kind = 'queue') AS is_queue,
        bool_or(kind = 'pad' AND NOT ends_with(name, '.src')) AS branches,
        max(position) FILTER (metric = 'time') AS position,
        max(n) FILTER (metric = 'time') AS n,
        max(mean) FILTER (metric = 'time') AS mean_ms,
        max(total) FILTER (metric = 'time') AS total_ms,
        max(mean) FILTER (metric = 'utilization') AS used,
        max(mean) FILTER (metric = 'throughput') AS rate
    FROM _logpipe.usable_series
    WHERE kind IN ('element', 'queue', 'pad') AND metric IN ('time', 'utilization', 'throughput')
    GROUP BY run, stage
    HAVING bool_or(kind <> 'pad')
)
SELECT
    *,
    is_queue AND coalesce(used >= 0.5, false) AS is_full,
    -- Its own rate leaves out the start-up, which the run's span includes.
    least(1, greatest(used, mean_ms * rate / 1000, 0)) AS busy,
    -- A tee's time is spent waiting for its branches. Whatever holds several buffers at once is a
    -- queue under another name.
    NOT is_queue AND NOT branches AND mean_ms > 0 AND coalesce(mean_ms * rate, 0) <= 1200 AS works
FROM figures;
