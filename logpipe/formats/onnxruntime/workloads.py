"""Works out a model's input shapes and precision from the tensors that its nodes report."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import msgspec

from logpipe.formats.common.span_builder import rows_by
from logpipe.formats.onnxruntime.events import CALL, CallTensors, Spans

_SHAPES_IN_LABEL = 4
_BYTES_PER_ITEM = {"float": 4, "double": 8, "bool": 1}  # other types end in their bits
_FLOATS = {"float": "fp32", "float16": "fp16", "bfloat16": "bf16", "double": "fp64"}
_QUANTIZED = re.compile(r"QLinear|QGemm|QAttention|QEmbed|QOrdered|Integer|[Qq]uantize")
_decode = msgspec.json.Decoder(list[dict[str, tuple[int, ...]]]).decode


class TensorType(NamedTuple):
    dtype: str
    dimensions: tuple[int, ...]

    @property
    def shape(self) -> str:
        return "x".join(map(str, self.dimensions)) or "scalar"

    @property
    def size_bytes(self) -> int:
        bits = re.search(r"[0-9]{1,3}", self.dtype)
        each = int(bits[0]) // 8 if bits else _BYTES_PER_ITEM.get(self.dtype, 0)
        return each * math.prod(self.dimensions)


@lru_cache(maxsize=4096)
def parse_tensors(text: bytes) -> tuple[TensorType, ...]:
    """Read a list such as `[{"float":[1,10]}]`. One that is absent or damaged is empty."""
    try:
        return tuple(TensorType(*item) for each in _decode(text) for item in each.items())
    except msgspec.DecodeError:
        return ()


def input_shapes(spans: Spans, tensors: Sequence[CallTensors]) -> dict[int, str]:
    """Name the input shapes of each inference that shows any.

    A profile does not list the model's inputs. They are the tensors that nodes take which are not
    weights, and which no earlier node gave. So a shape that depends on the data, as after
    NonMaxSuppression, is not taken for another input.
    """
    outermost = (spans["role"] == CALL) & ~spans["in_body"]
    used = spans["tensors"][outermost]
    orders: dict[tuple[int, ...], list[int]] = {}
    for inference, rows in rows_by(spans["inference"][outermost], spans["start_ns"][outermost]):
        orders.setdefault(tuple(dict.fromkeys(used[rows].tolist())), []).append(inference)
    shapes = {}
    for order, inferences in orders.items():
        if shape := _input_shape(tensors[each] for each in order):
            shapes.update(dict.fromkeys(inferences, shape))
    return shapes


def _input_shape(calls: Iterable[CallTensors]) -> str:
    produced: set[TensorType] = set()
    inputs: set[TensorType] = set()
    for call in calls:
        inputs.update(each for each in _activations(call) if each not in produced)
        produced.update(parse_tensors(call.outputs))
    largest_first = sorted(inputs, key=lambda each: (-math.prod(each.dimensions), each.dimensions))
    shapes = dict.fromkeys(each.shape for each in largest_first if each.dimensions)
    return ",".join(list(shapes)[:_SHAPES_IN_LABEL])


def _activations(call: CallTensors) -> Sequence[TensorType]:
    """Pick the inputs that are surely not weights, by the bytes that the node reports for those."""
    inputs = parse_tensors(call.inputs)
    if call.parameter_size == 0:
        return inputs
    return [each for each in inputs if each.size_bytes == call.activation_size][:1]


def precision(op_types: Iterable[str | None], output_types: Iterable[str | None]) -> str | None:
    """Name the precision of a model from its nodes: quantised if any is, else the usual float."""
    operators = set(filter(None, op_types))
    if operators & {"MatMulNBits", "MatMulBnb4"}:
        return "nbit"
    if any(map(_QUANTIZED.search, operators)):
        return "int8"
    floats = Counter(_FLOATS[each] for each in output_types if each in _FLOATS)
    return max(sorted(floats), key=floats.__getitem__, default=None)
