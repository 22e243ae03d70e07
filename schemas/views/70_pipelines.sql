-- Which frame, and why.

CREATE OR REPLACE VIEW links AS
SELECT run, upstream, downstream, buffers, basis, per_second FROM _logpipe.link_rates;

COMMENT ON VIEW links IS 'One row per link between two elements of a pipeline, looking through bins.';
COMMENT ON COLUMN links.run IS 'The run.';
COMMENT ON COLUMN links.upstream IS 'The element that pushes. Of two elements with one name, the second is name#2.';
COMMENT ON COLUMN links.downstream IS 'The element that it feeds.';
COMMENT ON COLUMN links.buffers IS 'How many buffers passed. NULL where no tracer counted them.';
COMMENT ON COLUMN links.basis IS 'How the link is known: stats, dot, or implied by the times of latency or interlatency.';
COMMENT ON COLUMN links.per_second IS 'Buffers a second, from the first to the last.';

CREATE OR REPLACE VIEW drops AS
SELECT run, element, buffers_in, dropped, share FROM _logpipe.drops;

COMMENT ON VIEW drops IS 'One row per element that lost buffers. An element that is meant to change the rate is not listed.';
COMMENT ON COLUMN drops.run IS 'The run.';
COMMENT ON COLUMN drops.element IS 'The element, most often a leaky queue.';
COMMENT ON COLUMN drops.buffers_in IS 'How many buffers entered it.';
COMMENT ON COLUMN drops.dropped IS 'How many never left, apart from those still inside when the log ends.';
COMMENT ON COLUMN drops.share IS 'dropped over buffers_in, 0 to 1.';

CREATE OR REPLACE VIEW frames AS
SELECT run, name, frame, end_ms, latency_ms, cause, cause_ms, cause_usual_ms FROM _logpipe.frames;

COMMENT ON VIEW frames IS 'One row per pass of a latency path, for logs that time each frame or inference.';
COMMENT ON COLUMN frames.run IS 'The run.';
COMMENT ON COLUMN frames.name IS 'The path, as in latency.';
COMMENT ON COLUMN frames.frame IS 'Counts the passes of the path, from 0.';
COMMENT ON COLUMN frames.end_ms IS 'When it ended, on the log''s own clock. NULL if the log has no clock.';
COMMENT ON COLUMN frames.latency_ms IS 'How long it took.';
COMMENT ON COLUMN frames.cause IS 'The element or layer that was furthest above its usual time; a queue only if the frame waited behind another. NULL if the log cannot tell.';
COMMENT ON COLUMN frames.cause_ms IS 'The time that the pass spent in cause.';
COMMENT ON COLUMN frames.cause_usual_ms IS 'The median time of a pass in cause.';
