-- When each call ran, on which thread, and inside what.

CREATE OR REPLACE VIEW spans AS
SELECT
    run, track, name,
    start_ns / 1e6 AS start_ms, duration_ns / 1e6 AS duration_ms, self_ns / 1e6 AS self_ms,
    depth, kind, phase, op_type
FROM _logpipe.all_spans
JOIN _logpipe.runs USING (run_id);

COMMENT ON VIEW spans IS 'One row per timed call, for logs that say when each began and ended.';
COMMENT ON COLUMN spans.run IS 'The run.';
COMMENT ON COLUMN spans.track IS 'The thread or GPU stream. Where the log names none: the element, queue or path, or layers.';
COMMENT ON COLUMN spans.name IS 'What ran, or waited.';
COMMENT ON COLUMN spans.start_ms IS 'When it began, on the log''s own clock.';
COMMENT ON COLUMN spans.duration_ms IS 'How long it took, with the spans inside it.';
COMMENT ON COLUMN spans.self_ms IS 'Its time in no other span of its track. NULL where the log does not show what lay inside.';
COMMENT ON COLUMN spans.depth IS 'How many spans of its track lie around it.';
COMMENT ON COLUMN spans.kind IS 'As in measures; or kernel (work on a GPU), launch (the call that started it), or async (on no one thread).';
COMMENT ON COLUMN spans.phase IS 'As in measures.';
COMMENT ON COLUMN spans.op_type IS 'The operator or element type, if the log gives it.';
