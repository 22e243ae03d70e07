-- Intel GNA's two counters, which cover the whole model.

CREATE OR REPLACE VIEW _logpipe.gna_counters AS
SELECT
    run, instance AS utterance,
    max(mean) FILTER (metric = 'frames')::BIGINT AS frames,
    max(mean) FILTER (metric = 'wall') AS wall_ms,
    max(mean) FILTER (metric = 'total' AND unit = 'ms') AS total_ms,
    max(mean) FILTER (metric = 'stall' AND unit = 'ms') AS stall_ms,
    -- In any unit: cycles give no time without a clock, but they do give a share.
    max(mean) FILTER (metric = 'total') AS total,
    max(mean) FILTER (metric = 'stall') AS stall,
    max(note) FILTER (metric = 'total') AS covers
-- Not from measures: once the file is attached, a private view cannot find a public one.
FROM _logpipe.series
JOIN _logpipe.runs USING (run_id)
WHERE kind = 'gna'
GROUP BY run, instance;

CREATE OR REPLACE VIEW gna AS
SELECT
    run, utterance, frames, wall_ms, total_ms,
    total_ms - stall_ms AS active_ms,
    stall_ms,
    (total - stall) / nullif(total, 0) AS utilization,
    covers
FROM _logpipe.gna_counters;

COMMENT ON VIEW gna IS 'One row per utterance. Counters that read zero were not measured, and are NULL.';
COMMENT ON COLUMN gna.run IS 'The run.';
COMMENT ON COLUMN gna.utterance IS 'From 0.';
COMMENT ON COLUMN gna.frames IS 'Frames in the utterance.';
COMMENT ON COLUMN gna.wall_ms IS 'Wall time of the whole utterance, hardware and software.';
COMMENT ON COLUMN gna.total_ms IS 'Time in the hardware. NULL where the counters are cycles and no clock was given.';
COMMENT ON COLUMN gna.active_ms IS 'total_ms less stall_ms.';
COMMENT ON COLUMN gna.stall_ms IS 'The part of total_ms spent waiting.';
COMMENT ON COLUMN gna.utilization IS 'Active over total: how busy GNA was while it had work, not a share of wall time.';
COMMENT ON COLUMN gna.covers IS 'What the counters cover: utterance (their sum) or last inference.';
