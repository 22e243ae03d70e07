-- What sets the memory peak.

CREATE OR REPLACE VIEW peak_tensors AS
SELECT
    run, dump, step, layer, tensor, name, size_bytes, first_step, last_step,
    peak_bytes, arena_bytes - peak_bytes AS spare_bytes, peak_without_bytes, peak_if_freed_bytes
FROM _logpipe.peak_tensors;

COMMENT ON VIEW peak_tensors IS 'One row per tensor that is live at the highest peak of a run''s arenas.';
COMMENT ON COLUMN peak_tensors.run IS 'The run.';
COMMENT ON COLUMN peak_tensors.dump IS 'As in arenas.';
COMMENT ON COLUMN peak_tensors.step IS 'The first step at the peak.';
COMMENT ON COLUMN peak_tensors.layer IS 'The layer that runs in that step.';
COMMENT ON COLUMN peak_tensors.tensor IS 'As in tensors.';
COMMENT ON COLUMN peak_tensors.name IS 'As in tensors.';
COMMENT ON COLUMN peak_tensors.size_bytes IS 'As in tensors. These add up to peak_bytes.';
COMMENT ON COLUMN peak_tensors.first_step IS 'As in tensors.';
COMMENT ON COLUMN peak_tensors.last_step IS 'As in tensors.';
COMMENT ON COLUMN peak_tensors.peak_bytes IS 'As in arenas.';
COMMENT ON COLUMN peak_tensors.spare_bytes IS 'The arena''s size less its peak.';
COMMENT ON COLUMN peak_tensors.peak_without_bytes IS 'The peak over all steps if this tensor took no space.';
COMMENT ON COLUMN peak_tensors.peak_if_freed_bytes IS 'The peak if it were freed after the step that follows first_step. NULL if it already is.';
