-- Where the memory goes.

CREATE OR REPLACE VIEW arenas AS SELECT * FROM _logpipe.arenas;

COMMENT ON VIEW arenas IS 'One row per printed TFLite arena. Repeated dumps are snapshots of one buffer: never add them.';
COMMENT ON COLUMN arenas.run IS 'The run.';
COMMENT ON COLUMN arenas.dump IS 'Numbers the run''s printed arenas from 1.';
COMMENT ON COLUMN arenas.arena IS 'normal or persistent.';
COMMENT ON COLUMN arenas.subgraph IS 'Its subgraph, if an interpreter state surrounds the dump.';
COMMENT ON COLUMN arenas.size_bytes IS 'The size of the buffer.';
COMMENT ON COLUMN arenas.peak_bytes IS 'The most that is live at one step, recomputed from life spans.';
COMMENT ON COLUMN arenas.utilization IS 'peak_bytes over size_bytes.';

CREATE OR REPLACE VIEW tensors AS
SELECT run, dump, arena, subgraph, tensor, name, first_step, last_step, tensor.size_bytes
FROM _logpipe.named_tensors AS tensor
JOIN _logpipe.runs USING (run_id)
LEFT JOIN _logpipe.arenas USING (run, dump);

COMMENT ON VIEW tensors IS 'One row per tensor in an arena. Tensors reuse space, so their sum exceeds the arena.';
COMMENT ON COLUMN tensors.run IS 'The run.';
COMMENT ON COLUMN tensors.dump IS 'As in arenas.';
COMMENT ON COLUMN tensors.arena IS 'As in arenas.';
COMMENT ON COLUMN tensors.subgraph IS 'As in arenas.';
COMMENT ON COLUMN tensors.tensor IS 'Its id within the subgraph.';
COMMENT ON COLUMN tensors.name IS 'Its name, from the model file or else from an interpreter state.';
COMMENT ON COLUMN tensors.first_step IS 'The first step at which it is live, from 0.';
COMMENT ON COLUMN tensors.last_step IS 'The last such step.';
COMMENT ON COLUMN tensors.size_bytes IS 'Its size.';

CREATE OR REPLACE VIEW layer_memory AS SELECT * FROM _logpipe.layer_memory;

COMMENT ON VIEW layer_memory IS 'One row per step of an arena, or per layer of nntrainer or ONNX Runtime.';
COMMENT ON COLUMN layer_memory.run IS 'The run.';
COMMENT ON COLUMN layer_memory.dump IS 'As in arenas. NULL where there is no arena.';
COMMENT ON COLUMN layer_memory.arena IS 'As in arenas.';
COMMENT ON COLUMN layer_memory.subgraph IS 'As in arenas.';
COMMENT ON COLUMN layer_memory.rank IS 'From 1 within the dump, largest first.';
COMMENT ON COLUMN layer_memory.step IS 'Place in the execution plan, from 0.';
COMMENT ON COLUMN layer_memory.layer IS 'The node or layer.';
COMMENT ON COLUMN layer_memory.op_type IS 'The operator type, if the log gives it.';
COMMENT ON COLUMN layer_memory.bytes IS 'Bytes live at this step; for nntrainer, the RSS growth credited to the layer; for ONNX Runtime, the size of its outputs.';
COMMENT ON COLUMN layer_memory.share IS 'Its part of the arena''s size; with no arena, of the bytes of all the run''s layers.';

CREATE OR REPLACE MACRO top_memory(k) AS TABLE
WITH highest AS (
    SELECT run, dump
    FROM layer_memory
    QUALIFY row_number() OVER (PARTITION BY run ORDER BY bytes DESC, dump) = 1
)
SELECT layer_memory.*
FROM layer_memory
JOIN highest
    ON highest.run = layer_memory.run AND highest.dump IS NOT DISTINCT FROM layer_memory.dump
WHERE rank <= k
ORDER BY layer_memory.run, rank;

COMMENT ON MACRO TABLE top_memory IS 'The first k rows of layer_memory for each run, from its dump with the highest peak.';

CREATE OR REPLACE VIEW memory AS SELECT * FROM _logpipe.memory;

COMMENT ON VIEW memory IS 'One row per kind of memory. The kinds overlap: never add them.';
COMMENT ON COLUMN memory.run IS 'The run.';
COMMENT ON COLUMN memory.kind IS 'rss, arena (all arenas, each at its largest), pool (nntrainer''s own), footprint (benchmark_model''s growth), app (TFProfiler) or allocator (the most that ONNX Runtime had in use).';
COMMENT ON COLUMN memory.peak_bytes IS 'The highest value seen.';
