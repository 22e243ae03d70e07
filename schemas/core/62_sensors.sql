-- Power, temperatures and clocks, and the energy of a benchmark that a power log covers.

CREATE VIEW _logpipe.energy AS
WITH placed AS NOT MATERIALIZED (
    SELECT
        run, run_id, duration_ms, epoch_ms(recorded_at) AS start_ms,
        -- Without a device label, only logs in one folder are surely of one device.
        coalesce('device ' || labels['device'], 'folder ' || regexp_replace(path, '[^/]*$', '')) AS place
    FROM _logpipe.runs
    JOIN _logpipe.recordings USING (recording_id)
    WHERE recorded_at IS NOT NULL AND duration_ms > 0 AND status <> 'failed'
),
rates AS (
    SELECT
        run_id,
        coalesce(
            1000 / nullif(max(mean) FILTER (kind = 'model' AND metric = 'throughput'), 0),
            max(mean) FILTER (kind = 'path' AND metric = 'latency')
        ) AS inference_ms
    FROM _logpipe.series
    WHERE name = 'inference'
    GROUP BY run_id
),
covered AS (
    SELECT
        timed.run, inference_ms, meter.run AS power_run, series_id,
        timed.start_ms - meter.start_ms AS from_ms, from_ms + timed.duration_ms AS until_ms
    FROM _logpipe.series
    JOIN placed AS meter USING (run_id)
    JOIN placed AS timed USING (place)
    JOIN rates ON rates.run_id = timed.run_id
    WHERE kind = 'sensor' AND metric = 'power' AND name = 'board' AND inference_ms > 0
        AND from_ms >= 0 AND until_ms <= meter.duration_ms + 1000  -- both clocks show whole seconds
)
SELECT
    run, avg(value) AS power_w, power_w * inference_ms AS energy_mj, power_run, count(*) AS samples,
    'estimate: the whole board''s power while the benchmark ran, idle power included' AS basis
FROM covered
JOIN _logpipe.sample_rows USING (series_id)
WHERE time_ms BETWEEN from_ms AND until_ms
GROUP BY run, inference_ms, power_run
QUALIFY row_number() OVER (PARTITION BY run ORDER BY samples DESC, power_run) = 1;
