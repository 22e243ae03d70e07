"""The nodes of a .onnx file. Field numbers are those of onnx.proto."""

import re
from collections import ChainMap, Counter
from itertools import count
from typing import NamedTuple

from logpipe.formats.models.binary import (
    MOST_DIMENSIONS,
    DamagedModel,
    ModelBytes,
    product,
    size_in_bytes,
)
from logpipe.formats.models.onnx_shapes import (
    ACTIVATIONS,
    CONVERSIONS,
    CONVOLUTIONS,
    PRODUCTS,
    WITH_ATTRIBUTES,
    Attributes,
    infer_shape,
)
from logpipe.formats.models.protobuf import Message
from logpipe.model.model_file import ModelFile, ModelLayer, Shape

_TYPE_NAMES = """
f32 u8 i8 u16 i16 i32 i64 string bool f16 f64 u32 u64 c64 c128 bf16 f8e4m3fn f8e4m3fnuz f8e5m2
f8e5m2fnuz u4 i4 f4e2m1 f8e8m0 u2 i2 f6e2m3 f6e3m2
"""
_TYPES = dict(enumerate(_TYPE_NAMES.split(), 1))
_MOST_NESTING = 16
_HAS_BODY = {"If", "Loop", "Scan"}
_NEEDS_ATTRIBUTES = {*WITH_ATTRIBUTES, *_HAS_BODY, "Constant", "Cast", "MatMulNBits"}
_PREPARES_WEIGHTS = {*CONVERSIONS, "Identity", "Transpose"}
_MULTIPLIES = re.compile("Conv|MatMul|Gemm")
_FUSABLE = {*ACTIVATIONS, "BatchNormalization", "Add", "Mul", "Cast", "Identity", "Dropout"}


class _Value(NamedTuple):
    """What is known of a tensor."""

    shape: Shape | None = None
    dtype: str | None = None
    stored_bytes: int = 0  # 0 unless it is a constant
    stored_dtype: str | None = None


def parse(name: str, source: ModelBytes) -> ModelFile:
    root = Message(source, range(source.size))
    if not root.has(7):
        raise DamagedModel("it holds no graph")
    graph, reader = root.message(7), _GraphReader()
    reader.read(graph, ChainMap())
    input_shapes = [_declared(each).shape or [] for each in graph.messages(11)]
    layers = sorted(reader.layers, key=lambda layer: (layer.subgraph, layer.position))
    return ModelFile(name, "onnx", source.size, layers, input_shapes)


class _GraphReader:
    def __init__(self) -> None:
        self.layers: list[ModelLayer] = []
        self._subgraphs = count()

    def read(self, graph: Message, outer: ChainMap[str, _Value]) -> None:
        """Add the nodes of a graph, and those of the loops and branches in it."""
        if len(outer.maps) > _MOST_NESTING:
            raise DamagedModel(f"its graphs nest more than {_MOST_NESTING} deep")
        subgraph = next(self._subgraphs)
        declared = [each for field in (11, 12, 13) for each in graph.messages(field)]
        values = outer.new_child({each.text(1): _declared(each) for each in declared})
        values.update((each.text(8), _constant(each)) for each in graph.messages(5))
        nodes = [(node, node.texts(1)) for node in graph.messages(1)]
        uses = Counter(name for _, inputs in nodes for name in inputs)
        follows: dict[str, int] = {}  # by tensor: the convolution or product that it comes from
        runtime_index = 0  # ONNX Runtime names an unnamed node by this, and counts no constants

        for position, (node, input_names) in enumerate(nodes):
            op_type, output = node.text(4), next(iter(node.texts(2)), "")
            if not op_type:
                raise DamagedModel("a node has no type")
            needed = node.messages(5) if op_type in _NEEDS_ATTRIBUTES else []
            attributes = {each.text(1): each for each in needed}
            numbers = {
                key: found
                for key, each in attributes.items()
                if op_type != "Constant" and (found := each.integers(8) or each.integers(3))
            }
            inputs = [values.get(name, _Value()) for name in input_names]
            result = _result(op_type, inputs, attributes, numbers, values.get(output, _Value()))
            if output:
                values[output] = result
            weights, channels, per_output = _weights(op_type, inputs, numbers)

            origins = [follows[name] for name in input_names if name in follows and uses[name] == 1]
            if _MULTIPLIES.search(op_type):
                follows[output] = position
            elif op_type in _FUSABLE and len(origins) == 1:
                follows[output] = origins[0]

            constants = dict(zip(input_names, inputs, strict=True)).values()
            stored = 0 if result.stored_bytes else sum(each.stored_bytes for each in constants)
            macs = product([product(result.shape), per_output])
            if op_type == "ConvTranspose" and len(inputs) > 1 and inputs[1].shape:
                macs = product([product(inputs[0].shape), *inputs[1].shape[1:]])
            self.layers.append(
                ModelLayer(
                    subgraph,
                    position,
                    node.text(3) or f"{op_type}_{runtime_index}",
                    op_type,
                    result.shape,
                    result.dtype,
                    weights.stored_dtype,
                    product([stored]) or 0,
                    macs,
                    output,
                    channels,
                    per_output,
                    follows.get(output),
                )
            )
            runtime_index += op_type != "Constant"
            for attribute in attributes.values():
                if attribute.has(6):
                    self.read(attribute.message(6), values)


def _result(
    op_type: str,
    inputs: list[_Value],
    attributes: dict[str, Message],
    numbers: Attributes,
    declared: _Value,
) -> _Value:
    """Describe a node's first output: as the file declares it, or else as it can be inferred."""
    if op_type == "Constant":
        return _constant(attributes["value"].message(5)) if "value" in attributes else declared
    padding = attributes["auto_pad"].text(4) if "auto_pad" in attributes else ""
    inferred = infer_shape(op_type, [each.shape for each in inputs], numbers, padding)
    dtype = declared.dtype
    if op_type == "Cast":
        dtype = _TYPES.get(numbers.get("to", [0])[0])
    elif op_type.endswith("Integer"):
        dtype = "i32"
    elif not dtype and inferred is not None and op_type not in CONVERSIONS:
        dtype = inputs[0].dtype
    result = _Value(inferred if declared.shape is None else declared.shape, dtype)
    if op_type in _PREPARES_WEIGHTS and inputs and inputs[0].stored_bytes:
        # The node that uses the prepared weights is the one that they belong to.
        stored = sum(each.stored_bytes for each in inputs)
        return result._replace(stored_bytes=stored, stored_dtype=inputs[0].stored_dtype)
    return result


def _weights(
    op_type: str, inputs: list[_Value], numbers: Attributes
) -> tuple[_Value, int | None, int | None]:
    """Find a node's weights, its output channels, and its MACs for one element of the output."""
    if op_type == "MatMulNBits" and numbers.keys() >= {"N", "K", "bits"}:
        packed = _Value(stored_dtype=f"u{numbers['bits'][0]}")
        return packed, product(numbers["N"][:1]), product(numbers["K"][:1])
    index = CONVOLUTIONS.get(op_type) or PRODUCTS.get(op_type) or len(inputs)
    weights = inputs[index] if index < len(inputs) else _Value()
    shape = weights.shape
    if not shape or len(shape) < 2:
        return weights, None, None
    if op_type in CONVOLUTIONS:
        return weights, shape[0], product(shape[1:])
    if any(numbers.get("transB", ())):
        return weights, shape[-2], shape[-1]
    return weights, shape[-1], shape[-2]


def _constant(tensor: Message) -> _Value:
    shape = _checked([size if size >= 0 else None for size in tensor.integers(1)])
    dtype = _TYPES.get(tensor.integer(2))
    return _Value(shape, dtype, size_in_bytes(shape, dtype) or 0, dtype)


def _declared(value_info: Message) -> _Value:
    tensor_type = value_info.message(2).message(1)
    dtype = _TYPES.get(tensor_type.integer(1))
    if not tensor_type.has(2):
        return _Value(None, dtype)
    sizes = [each.integer(1) for each in tensor_type.message(2).messages(1)]
    return _Value(_checked([size if size > 0 else None for size in sizes]), dtype)


def _checked(shape: Shape) -> Shape:
    if len(shape) > MOST_DIMENSIONS:
        raise DamagedModel(f"a tensor has {len(shape):,} dimensions")
    return shape
