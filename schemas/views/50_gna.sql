-- Intel GNA's two counters, which cover the whole model.

CREATE OR REPLACE VIEW gna AS SELECT * FROM _logpipe.gna;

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
