"""Output shapes of common ONNX operators, for the many files that record none.

An operator that is not listed here has an unknown shape, and so has all that follows it.
"""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

from logpipe.formats.models.binary import product
from logpipe.model.model_file import Shape

Attributes = Mapping[str, list[int]]

ACTIVATIONS = {
    *("Relu", "LeakyRelu", "PRelu", "Elu", "Selu", "Gelu", "Clip", "Tanh", "Softplus", "Mish"),
    *("Sigmoid", "HardSigmoid", "HardSwish"),
}
CONVERSIONS = {"Cast", "QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear"}
# Which input holds the weights.
CONVOLUTIONS = {"Conv": 1, "FusedConv": 1, "ConvInteger": 1, "QLinearConv": 3}
PRODUCTS = {"MatMul": 1, "MatMulInteger": 1, "QLinearMatMul": 3, "Gemm": 1}
_SAME_SHAPE = {
    *ACTIVATIONS,
    *CONVERSIONS,
    *("BatchNormalization", "InstanceNormalization", "LayerNormalization", "LRN", "Dropout"),
    *("Identity", "Softmax", "LogSoftmax", "Erf", "Sqrt", "Exp", "Log", "Neg", "Abs"),
}
_BROADCAST = {"Add", "Sub", "Mul", "Div", "Pow"}
_POOLS = {"MaxPool", "AveragePool"}
WITH_ATTRIBUTES = {*CONVOLUTIONS, *_POOLS, "Gemm", "Flatten", "Concat", "Transpose"}


def infer_shape(
    op_type: str, inputs: Sequence[Shape | None], attributes: Attributes, padding: str
) -> Shape | None:
    first = inputs[0] if inputs else None
    if first is None or op_type in _SAME_SHAPE:
        return first
    if op_type in ("GlobalAveragePool", "GlobalMaxPool"):
        return [*first[:2], *[1] * len(first[2:])]
    if op_type in _POOLS and not any(attributes.get("ceil_mode", ())):
        return [*first[:2], *_slide(first, attributes.get("kernel_shape", []), attributes, padding)]
    if op_type == "Flatten":
        axis = attributes.get("axis", [1])[0]
        return [product(first[:axis]), product(first[axis:])]
    if op_type == "Transpose":
        order = attributes.get("perm", range(len(first))[::-1])
        return [first[axis] for axis in order] if sorted(order) == [*range(len(first))] else None
    if op_type == "Concat":
        return _concatenate(inputs, first, attributes.get("axis", [1])[0])

    index = (CONVOLUTIONS | PRODUCTS).get(op_type, 1)
    second = inputs[index] if index < len(inputs) else None
    if second is None:
        return None
    if op_type in _BROADCAST:
        return _broadcast(first, second)
    if min(len(first), len(second)) < 2:
        return None
    if op_type in CONVOLUTIONS:
        return [first[0], second[0], *_slide(first, second[2:], attributes, padding)]
    if op_type in PRODUCTS:
        rows = first[-1 if any(attributes.get("transA", ())) else -2]
        columns = second[-2 if any(attributes.get("transB", ())) else -1]
        return [*_broadcast(first[:-2], second[:-2]), rows, columns]
    return None


def _slide(
    image: Shape, kernel: Sequence[int | None], attributes: Attributes, padding: str
) -> Shape:
    """Count the places of a window along each spatial axis."""
    axes = len(image) - 2
    strides = attributes.get("strides", [1] * axes)
    dilations = attributes.get("dilations", [1] * axes)
    pads = attributes.get("pads", [0] * 2 * axes)
    if {len(kernel), len(strides), len(dilations), len(pads) / 2} != {axes}:
        return [None] * axes
    places: Shape = []
    for axis, (size, window, stride) in enumerate(zip(image[2:], kernel, strides, strict=True)):
        if size is None or window is None or stride < 1:
            places.append(None)
        elif padding.startswith("SAME"):
            places.append(-(-size // stride))
        else:
            room = size + pads[axis] + pads[axis + axes] - dilations[axis] * (window - 1) - 1
            places.append(product([room // stride + 1]) if room >= 0 else None)
    return places


def _broadcast(left: Shape, right: Shape) -> Shape:
    pairs = zip_longest(reversed(left), reversed(right), fillvalue=1)
    return [b if a == 1 or (a is None and b != 1) else a for a, b in pairs][::-1]


def _concatenate(inputs: Sequence[Shape | None], first: Shape, axis: int) -> Shape | None:
    if not -len(first) <= axis < len(first):
        return None
    sizes = [each[axis] if each and len(each) == len(first) else None for each in inputs]
    joined = list(first)
    joined[axis] = None if None in sizes else product([sum(size or 0 for size in sizes)])
    return joined
