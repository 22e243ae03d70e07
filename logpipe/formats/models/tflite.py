"""The operators and tensors of a .tflite file. Field numbers are those of TFLite's schema.fbs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from logpipe.formats.models.binary import (
    MOST_DIMENSIONS,
    DamagedModel,
    ModelBytes,
    product,
    size_in_bytes,
)
from logpipe.formats.models.flatbuffer import FlatTable
from logpipe.formats.models.tflite_names import OPERATORS, TYPES
from logpipe.model.model_file import ModelFile, ModelLayer, ModelTensor, Shape

T = TypeVar("T")

SIGNATURE = b"TFL3"  # at byte 4
_UNPACKS_WEIGHTS = ("DEQUANTIZE", "DENSIFY")
# The sizes of the weights that are multiplied for one element of the output.
_WEIGHTS_PER_OUTPUT = {
    "CONV_2D": slice(1, None),
    "DEPTHWISE_CONV_2D": slice(1, 3),
    "FULLY_CONNECTED": slice(-1, None),
    "CONV_3D": slice(0, -1),
}


class _StoredTensor(NamedTuple):
    name: str
    shape: Shape
    dtype: str | None
    stored_bytes: int  # 0 unless it is a constant


_ABSENT = _StoredTensor("", [None], None, 0)  # an optional input that was left out


def parse(name: str, source: ModelBytes) -> ModelFile:
    if source.data[4:8] != SIGNATURE:
        raise DamagedModel("it does not begin as a .tflite file does")
    root = FlatTable.root(source)
    op_types = [_op_type(code) for code in root.tables(1)]
    buffers = [_buffer_size(buffer, source) for buffer in root.tables(4)]
    model = ModelFile(name, "tflite", source.size, [])
    for index, subgraph in enumerate(root.tables(2)):
        tensors = [_tensor(each, buffers) for each in subgraph.tables(0)]
        if index == 0:
            model.input_shapes = [_item(tensors, each).shape for each in subgraph.integers(1)]
        model.tensors += [
            ModelTensor(index, number, each.name, size_in_bytes(each.shape, each.dtype))
            for number, each in enumerate(tensors)
            if each.name and not each.stored_bytes
        ]
        model.layers += _layers(index, subgraph.tables(3), op_types, tensors, source)
    return model


def _op_type(code: FlatTable) -> str:
    number = max(code.number(0, "b"), code.number(3, "i"))  # the older field ends at 127
    return code.text(1) or OPERATORS.get(number, f"BUILTIN_{number}")


def _buffer_size(buffer: FlatTable, source: ModelBytes) -> int:
    """Measure a buffer, which in a model of over 2 GB lies after the FlatBuffer."""
    outside = buffer.number(2, "Q")
    source.check_range(buffer.number(1, "Q"), outside)
    return buffer.vector(0, 1)[1] or outside


def _tensor(table: FlatTable, buffers: Sequence[int]) -> _StoredTensor:
    sizes, signature = table.integers(0), table.integers(7)
    if len(sizes) > MOST_DIMENSIONS:
        raise DamagedModel(f"a tensor has {len(sizes):,} dimensions")
    # An open batch keeps its stored size, which is what runs unless the caller resizes it.
    is_open = {axis for axis, size in enumerate(signature) if size < 0 and axis > 0}
    shape = [None if size < 0 or axis in is_open else size for axis, size in enumerate(sizes)]
    buffer = table.number(2, "I")
    stored_bytes = _item(buffers, buffer) if buffer else 0
    return _StoredTensor(table.text(3), shape, TYPES.get(table.number(1, "b")), stored_bytes)


def _layers(
    subgraph: int,
    operators: list[FlatTable],
    op_types: list[str],
    tensors: list[_StoredTensor],
    source: ModelBytes,
) -> Iterator[ModelLayer]:
    for position, operator in enumerate(operators):
        op_type = _item(op_types, operator.number(0, "I"))
        input_ids, output_ids = operator.integers(1), operator.integers(2)
        inputs = [_ABSENT if each == -1 else _item(tensors, each) for each in input_ids]
        outputs = [_item(tensors, each) for each in output_ids]
        source.count_text(sum(len(each.name) for each in outputs) + len(op_type))
        first = outputs[0] if outputs else None
        stored = sum(
            each.stored_bytes for each in dict(zip(input_ids, inputs, strict=True)).values()
        )
        if op_type in _UNPACKS_WEIGHTS and first and stored:
            # The operator that uses the unpacked weights is the one that they belong to.
            tensors[output_ids[0]] = first._replace(stored_bytes=stored, dtype=inputs[0].dtype)
            stored = 0
        macs = _macs(op_type, inputs, first.shape) if first and len(inputs) > 1 else None
        has_weights = len(inputs) > 1 and op_type in _WEIGHTS_PER_OUTPUT and inputs[1].stored_bytes
        yield ModelLayer(
            subgraph,
            position,
            ", ".join(each.name for each in outputs if each.name) or f"node {position}",
            op_type,
            first.shape if first else None,
            first.dtype if first else None,
            inputs[1].dtype if has_weights else None,
            stored,
            macs,
        )


def _macs(op_type: str, inputs: list[_StoredTensor], output: Shape) -> int | None:
    weights = inputs[1].shape
    if op_type in _WEIGHTS_PER_OUTPUT:
        return product([*output, *weights[_WEIGHTS_PER_OUTPUT[op_type]]])
    if op_type == "TRANSPOSE_CONV" and len(inputs) > 2:
        return product([*inputs[2].shape, *weights[:3]])
    if op_type == "BATCH_MATMUL" and len(output) > 1:
        # Transposed or not, the left matrix has rows times depth elements.
        return product([*output[:-2], *inputs[0].shape[-2:], output[-1]])
    return None


def _item(items: Sequence[T], index: int) -> T:
    if not 0 <= index < len(items):
        raise DamagedModel("it refers to a tensor, buffer or operator that it does not hold")
    return items[index]
