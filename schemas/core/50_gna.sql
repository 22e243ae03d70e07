-- Intel GNA's two counters, which cover the whole model.

CREATE VIEW _logpipe.gna_counters AS
SELECT
    run, run_id, status, instance AS utterance,
    max(mean) FILTER (metric = 'frames')::BIGINT AS frames,
    max(mean) FILTER (metric = 'hardware_calls') AS calls,
    max(mean) FILTER (metric = 'wall') AS wall_ms,
    max(mean) FILTER (metric = 'total' AND unit = 'ms') AS total_ms,
    max(mean) FILTER (metric = 'stall' AND unit = 'ms') AS stall_ms,
    -- In any unit: cycles give no time without a clock, but they do give a share.
    max(mean) FILTER (metric = 'total') AS total,
    max(mean) FILTER (metric = 'stall') AS stall,
    max(note) FILTER (metric = 'total') AS covers
FROM _logpipe.measures
WHERE kind = 'gna'
GROUP BY run, run_id, status, instance;

CREATE VIEW _logpipe.gna AS
SELECT
    run, utterance, frames, wall_ms, total_ms,
    total_ms - stall_ms AS active_ms,
    stall_ms,
    (total - stall) / nullif(total, 0) AS utilization,
    covers
FROM _logpipe.gna_counters;
