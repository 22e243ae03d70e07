-- Model files, and the profiles' time beside the work that they state.

CREATE OR REPLACE VIEW model_layers AS
SELECT
    name AS model, position, layer, op_type, shape, dtype, parameter_bytes, macs,
    weight_dtype, subgraph, path
FROM _logpipe.model_layers
JOIN _logpipe.models USING (recording_id)
JOIN _logpipe.recordings USING (recording_id);

COMMENT ON VIEW model_layers IS 'One row per operator in a .tflite or .onnx file.';
COMMENT ON COLUMN model_layers.model IS 'The file''s name without its suffix.';
COMMENT ON COLUMN model_layers.position IS 'The operator''s place in its subgraph, from 0.';
COMMENT ON COLUMN model_layers.layer IS 'Its name. A TFLite operator is named after its outputs.';
COMMENT ON COLUMN model_layers.op_type IS 'The operator type.';
COMMENT ON COLUMN model_layers.shape IS 'The shape of its first output. A size that is set at run time is NULL.';
COMMENT ON COLUMN model_layers.dtype IS 'The element type of that output, such as f32 or i8.';
COMMENT ON COLUMN model_layers.parameter_bytes IS 'The stored size of the constants that it uses. Shared weights count for each user.';
COMMENT ON COLUMN model_layers.macs IS 'The multiplications of a convolution or matrix product. NULL for other operators, and where the shape is unknown.';
COMMENT ON COLUMN model_layers.weight_dtype IS 'The element type in which its weights are stored.';
COMMENT ON COLUMN model_layers.subgraph IS '0 for the main graph. Loops and branches have their own.';
COMMENT ON COLUMN model_layers.path IS 'The file, from the folder that was ingested. It tells apart models that share a name.';

CREATE OR REPLACE VIEW layer_cost AS
SELECT
    run, layer, model_layer, mean_ms, macs, gmacs_per_second, basis,
    position, coalesce(model_type, op_type) AS op_type, steady_ms,
    model_shape AS shape, model_dtype AS dtype
FROM _logpipe.layer_cost;

COMMENT ON VIEW layer_cost IS 'One row per row of layer_time, with what the run''s model file says of it.';
COMMENT ON COLUMN layer_cost.run IS 'The run.';
COMMENT ON COLUMN layer_cost.layer IS 'As in layer_time.';
COMMENT ON COLUMN layer_cost.model_layer IS 'Its name in model_layers. NULL where nothing matches.';
COMMENT ON COLUMN layer_cost.mean_ms IS 'As in layer_time.';
COMMENT ON COLUMN layer_cost.macs IS 'Its multiplications per pass, at the shapes that ran. NULL for an operator with no count.';
COMMENT ON COLUMN layer_cost.gmacs_per_second IS 'macs over steady_ms, in billions a second.';
COMMENT ON COLUMN layer_cost.basis IS 'How it was matched: by node number or name, or inferred from its name after fusion or from kernel order.';
COMMENT ON COLUMN layer_cost.position IS 'As in layer_time.';
COMMENT ON COLUMN layer_cost.op_type IS 'The type in the model file, or else in the profile.';
COMMENT ON COLUMN layer_cost.steady_ms IS 'As in layer_time.';
COMMENT ON COLUMN layer_cost.shape IS 'The shape of the matched layer''s output, as it ran.';
COMMENT ON COLUMN layer_cost.dtype IS 'As in model_layers.';

CREATE OR REPLACE VIEW time_breakdown AS
SELECT run, part, steady_ms, share, layers, op_types FROM _logpipe.time_breakdown;

COMMENT ON VIEW time_breakdown IS 'One row per part of a profiled run''s inference. The parts add up to its mean latency, where the log has one.';
COMMENT ON COLUMN time_breakdown.run IS 'The run.';
COMMENT ON COLUMN time_breakdown.part IS 'accelerator, cpu, fallback, compute (place unknown), copy, layout, conversion; then the rest, which is outside, unrecorded or excess.';
COMMENT ON COLUMN time_breakdown.steady_ms IS 'Its time per inference, without the warm-up. Negative for excess.';
COMMENT ON COLUMN time_breakdown.share IS 'Its part of the latency, or of the layers'' sum where that is larger.';
COMMENT ON COLUMN time_breakdown.layers IS 'How many rows of layer_time it has.';
COMMENT ON COLUMN time_breakdown.op_types IS 'Their operator types, the slowest first.';
