"""The labels `shape` and `precision`, from the ways in which benchmark_app spells them."""

import re

from logpipe.model.labels import join_shapes

_DIMENSIONS = re.compile(r"[\[{]([\d?.,\s-]{1,200})[\]}]", re.ASCII)
_TYPE = re.compile(r"(?:(b)?f(?:loat|p)?|(u)?i(?:nt)?|(u))(4|8|16|32|64)(?![0-9])", re.ASCII)
_INPUT = re.compile(r"(?:Network|Model) input .* dimensions \(.*\): ([\d ?]+)", re.ASCII)
_DYNAMIC_INPUT = re.compile(r", ([\[{][\d, ]+[\]}]), dyn:", re.ASCII)
_DYNAMIC = re.compile(r"[?.-]")
_PORTS = re.compile(r"(?:Model|Network) (in|out)puts:|Defined \d+ tensor groups:")


def shape_label(text: str) -> str:
    """Turn `ids[1,16],mask[1,2]` into `1x16,1x2`."""
    return join_shapes(
        found.replace(" ", "").replace(",", "x") for found in _DIMENSIONS.findall(text)
    )


def precision_label(text: str) -> str:
    """Turn `f32`, `CPU:f32` or `<Type: 'float32'>` into `fp32`."""
    names = []
    for found in _TYPE.finditer(text.lower()):
        if "f" in found[0]:
            names.append(f"{'bf' if found[1] else 'fp'}{found[4]}")
        else:
            names.append(f"{'uint' if found[2] or found[3] else 'int'}{found[4]}")
    return ",".join(dict.fromkeys(names))


class InputShapes:
    """The shapes of a model's inputs, as the console lists them."""

    def __init__(self) -> None:
        self.listing = False  # the lines that follow describe inputs
        self._shapes: list[str] = []

    @property
    def label(self) -> str:
        return join_shapes(self._shapes)

    @property
    def are_dynamic(self) -> bool:
        return bool(_DYNAMIC.search(self.label))

    def take(self, text: str) -> bool:
        """Keep any shape in the line. Of the lists that a run prints, the last is what ran."""
        if ports := _PORTS.fullmatch(text):
            self.listing = ports[1] != "out"
            self._shapes = [] if self.listing else self._shapes
        elif filled := _DYNAMIC_INPUT.search(text):  # only C++ prints it
            known = [shape for shape in self._shapes if not _DYNAMIC.search(shape)]
            self._shapes = [*known, shape_label(filled[1])]
        elif older := _INPUT.fullmatch(text):
            self._shapes.append("x".join(older[1].split()))
        elif self.listing and (shape := shape_label(text.rpartition(" / ")[2])):
            self._shapes.append(shape)
        else:
            return False
        return True
