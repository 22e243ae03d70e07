"""What is kept of a model file: its operators and tensor names, without the weights."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Shape = list[int | None]  # None stands for a size that is set only when the model runs


class ModelLayer(NamedTuple):
    """One operator. `shape` and `dtype` are those of its first output."""

    subgraph: int
    position: int
    layer: str
    op_type: str
    shape: Shape | None
    dtype: str | None
    weight_dtype: str | None
    parameter_bytes: int
    macs: int | None
    # The rest serves to match ONNX nodes with the rows of an optimised graph's profile.
    output: str | None = None  # the name of its first output
    channels: int | None = None  # the output channels or columns that its weights give
    macs_per_output: int | None = None  # for one element of the output
    fuses_into: int | None = None  # the position of the convolution or product that it follows


class ModelTensor(NamedTuple):
    """A tensor that is no constant, under the id that an arena dump gives it."""

    subgraph: int
    tensor: int
    name: str
    size_bytes: int | None


@dataclass(slots=True)
class ModelFile:
    name: str
    format: Literal["tflite", "onnx"]
    size_bytes: int
    layers: list[ModelLayer]
    input_shapes: list[Shape] = field(default_factory=list)
    tensors: list[ModelTensor] = field(default_factory=list)
