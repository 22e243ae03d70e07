-- Everything that was read. The other views are selections from these two.

CREATE OR REPLACE VIEW measures AS SELECT * EXCLUDE (series_id, run_id, status, track) FROM _logpipe.measures;

COMMENT ON VIEW measures IS 'One row per series: one metric of one thing, summarised.';
COMMENT ON COLUMN measures.run IS 'The run.';
COMMENT ON COLUMN measures.kind IS 'What sort of thing was measured, such as layer, element, queue, pad or cpu.';
COMMENT ON COLUMN measures.name IS 'Which one.';
COMMENT ON COLUMN measures.metric IS 'What was measured. Work per call is time; each producer''s page lists the rest.';
COMMENT ON COLUMN measures.phase IS 'The part of the work, such as forward, where the log has phases.';
COMMENT ON COLUMN measures.unit IS 'ms, bytes, share (0 to 1), 1/s, bit/s, count, cycles, number, W, °C or MHz.';
COMMENT ON COLUMN measures.n IS 'How many values the summary covers.';
COMMENT ON COLUMN measures.total IS 'Their sum. NULL where the log only samples, or a sum means nothing.';
COMMENT ON COLUMN measures.mean IS 'Their mean.';
COMMENT ON COLUMN measures.min IS 'The smallest.';
COMMENT ON COLUMN measures.max IS 'The largest.';
COMMENT ON COLUMN measures.p50 IS 'The median. Percentiles of samples are exact and interpolated; others are as printed.';
COMMENT ON COLUMN measures.p90 IS 'The 90th percentile.';
COMMENT ON COLUMN measures.p99 IS 'The 99th percentile.';
COMMENT ON COLUMN measures.per_pass IS 'Time per pass, where that is not the mean per call.';
COMMENT ON COLUMN measures.op_type IS 'The operator type.';
COMMENT ON COLUMN measures.position IS 'Place in the graph, from 0. Tells apart layers that share a name.';
COMMENT ON COLUMN measures.instance IS 'The number of the arena dump or the utterance.';
COMMENT ON COLUMN measures.subgraph IS 'The subgraph, where the log names one.';
COMMENT ON COLUMN measures.note IS 'How the figure was obtained.';
COMMENT ON COLUMN measures.samples IS 'How many rows it has in samples: 0 if the log printed only a summary.';

CREATE OR REPLACE VIEW samples AS
SELECT run, kind, name, metric, phase, unit, time_ms, value, position, sample_index AS sequence
FROM _logpipe.sample_rows
JOIN _logpipe.measures USING (series_id);

COMMENT ON VIEW samples IS 'One row per sample, for logs that give single values.';
COMMENT ON COLUMN samples.run IS 'The run.';
COMMENT ON COLUMN samples.kind IS 'As in measures.';
COMMENT ON COLUMN samples.name IS 'As in measures.';
COMMENT ON COLUMN samples.metric IS 'As in measures.';
COMMENT ON COLUMN samples.phase IS 'As in measures.';
COMMENT ON COLUMN samples.unit IS 'As in measures.';
COMMENT ON COLUMN samples.time_ms IS 'When it was taken, on the log''s own clock; for a duration, when it ended. NULL if the log has no clock.';
COMMENT ON COLUMN samples.value IS 'The value, in unit.';
COMMENT ON COLUMN samples.position IS 'As in measures.';
COMMENT ON COLUMN samples.sequence IS 'Its place in its series, from 0. It orders samples that have no clock.';
