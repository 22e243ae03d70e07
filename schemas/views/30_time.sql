-- Where the time goes.

CREATE OR REPLACE VIEW layer_time AS
SELECT * EXCLUDE (run_id, series_id, subgraph, note, cycles) FROM _logpipe.layer_time;

COMMENT ON VIEW layer_time IS 'One row per layer or pipeline element. No moment is counted twice: queues and nested rows stay in measures.';
COMMENT ON COLUMN layer_time.run IS 'The run.';
COMMENT ON COLUMN layer_time.rank IS 'From 1, slowest first: by steady_ms if the log shows a warm-up, else by total_ms or mean_ms, else by cycles or ticks.';
COMMENT ON COLUMN layer_time.position IS 'Place in the graph, from 0, where the log gives an order.';
COMMENT ON COLUMN layer_time.layer IS 'Its name. Names can repeat.';
COMMENT ON COLUMN layer_time.kind IS 'layer, element, delegate (an opaque partition) or shared (time that no single layer owns).';
COMMENT ON COLUMN layer_time.op_type IS 'The operator or element type, if the log gives it.';
COMMENT ON COLUMN layer_time.mean_ms IS 'Time per pass (an inference, a buffer, a training or forward pass), warm-up included.';
COMMENT ON COLUMN layer_time.total_ms IS 'Time over the whole run. NULL where the log only samples or averages.';
COMMENT ON COLUMN layer_time.share IS 'Its part of all the run''s rows here, 0 to 1, by the figure that rank follows.';
COMMENT ON COLUMN layer_time.p50_ms IS 'Median time per pass, where each pass was logged as one call.';
COMMENT ON COLUMN layer_time.steady_ms IS 'Time per pass after the warm-up, or mean_ms if the log shows none. Commands and plots use this one.';
COMMENT ON COLUMN layer_time.first_ms IS 'Time in the first pass, where the log shows it as a warm-up.';

CREATE OR REPLACE MACRO top_layers(k) AS TABLE
SELECT * FROM layer_time WHERE rank <= k ORDER BY run, rank;

COMMENT ON MACRO TABLE top_layers IS 'The first k rows of layer_time for each run.';

CREATE OR REPLACE VIEW op_time AS SELECT * FROM _logpipe.op_time;

COMMENT ON VIEW op_time IS 'One row per operator type: layer_time added up.';
COMMENT ON COLUMN op_time.run IS 'The run.';
COMMENT ON COLUMN op_time.op_type IS 'The operator type.';
COMMENT ON COLUMN op_time.mean_ms IS 'Time per pass in all layers of this type.';
COMMENT ON COLUMN op_time.share IS 'Their part of the run''s layer time, 0 to 1.';
COMMENT ON COLUMN op_time.steady_ms IS 'Their time per pass after the warm-up.';

CREATE OR REPLACE VIEW latency AS SELECT * FROM _logpipe.latency;

COMMENT ON VIEW latency IS 'One row per end-to-end path, in steady state: warm-up is left out where the log marks it.';
COMMENT ON COLUMN latency.run IS 'The run.';
COMMENT ON COLUMN latency.name IS 'inference; training or forward for nntrainer; source -> sink for GStreamer.';
COMMENT ON COLUMN latency.n IS 'How many passes were timed.';
COMMENT ON COLUMN latency.mean_ms IS 'Their mean.';
COMMENT ON COLUMN latency.p50_ms IS 'Their median.';
COMMENT ON COLUMN latency.p90_ms IS 'The 90th percentile.';
COMMENT ON COLUMN latency.p99_ms IS 'The 99th percentile.';
COMMENT ON COLUMN latency.min_ms IS 'The fastest.';
COMMENT ON COLUMN latency.max_ms IS 'The slowest.';
COMMENT ON COLUMN latency.first_ms IS 'The first inference, which is part of the warm-up.';
COMMENT ON COLUMN latency.init_ms IS 'Time to load and prepare the model.';

CREATE OR REPLACE VIEW throughput AS SELECT * FROM _logpipe.throughput;

COMMENT ON VIEW throughput IS 'One row per pad or model.';
COMMENT ON COLUMN throughput.run IS 'The run.';
COMMENT ON COLUMN throughput.name IS 'A pad as element.pad, or inference.';
COMMENT ON COLUMN throughput.per_second IS 'Buffers or inferences a second. It need not be 1000 / latency.';
