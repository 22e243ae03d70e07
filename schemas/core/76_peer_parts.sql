-- Runs set against each other. Only whole runs count, and only with the same source and path.

-- The labels with some made blank, in an order that makes equal sets equal.
CREATE MACRO _logpipe.labels_without(all_labels, blanks) AS
list_sort(map_entries(map_concat(all_labels, blanks)));

CREATE VIEW _logpipe.timed_runs AS
WITH paths AS (
    SELECT
        run_id, name,
        max(p50) FILTER (metric = 'latency') AS p50_ms,
        max(mean) FILTER (metric = 'latency') AS mean_ms,
        max(mean) FILTER (metric = 'latency_std') AS std_ms
    FROM _logpipe.series
    WHERE kind = 'path' AND metric IN ('latency', 'latency_std')
    GROUP BY run_id, name
)
SELECT run, source, path, labels, delegation, name, p50_ms, mean_ms, std_ms
FROM paths
JOIN _logpipe.runs USING (run_id)
JOIN _logpipe.recordings USING (recording_id)
WHERE status = 'ok' AND coalesce(p50_ms, mean_ms) > 0;
