"""One launch of trtexec, as its console and its exports fill it in."""

import re
from dataclasses import dataclass, field
from pathlib import PureWindowsPath

from logpipe.model.labels import join_shapes
from logpipe.model.runs import Run
from logpipe.model.series import Kind, Series

NUMBER = r"\d{1,15}(?:\.\d+)?(?:[eE][+-]?\d\d?)?"
_PRECISIONS = ("best", "int4", "int8", "fp8", "bf16", "fp16")
_KINDS: dict[str, Kind] = {"inference": "path", "enqueue": "overhead"}


@dataclass
class Launch:
    run: Run
    command: str = ""
    times: dict[str, Series] = field(default_factory=dict)
    """The latency, as `inference`, and its parts."""
    layers: list[Series] = field(default_factory=list)
    queries: int | None = None
    shapes: dict[str, str] = field(default_factory=dict)

    def option(self, name: str) -> str | None:
        """Find a flag's value in the command. A flag without one gives an empty string."""
        found = re.search(rf"--{name}(?:=(\S+))?(?!\S)", self.command)
        return found and (found[1] or "").strip("\"'")

    def file_of(self, option: str) -> PureWindowsPath:
        """Find the file that a flag names. A Windows path takes either kind of slash."""
        return PureWindowsPath(self.option(option) or "")

    def finish(self) -> None:
        """Give the run its series and labels."""
        run = self.run
        for series in self.times.values():
            series.n = series.n or self.queries
        run.series += [*self.times.values(), *self.layers]
        models = (self.file_of(flag).stem for flag in ("onnx", "loadEngine", "uff", "deploy"))
        asked = [each for each in _PRECISIONS if self.option(each) is not None]
        by_default = self.option("onnx") and self.option("stronglyTyped") is None
        profiled = self.layers and self.command and self.option("separateProfileRun") is None
        labels = {
            "model": next(filter(None, models), None),
            "precision": asked[0] if asked else "fp32" if by_default else None,
            "shape": join_shapes(self.shapes.values()),
            "streams": self.option("infStreams") or self.option("streams"),
            "delegate": "dla" if self.option("useDLACore") not in (None, "-1") else None,
            "profiled": "true" if profiled else None,
        }
        run.labels |= {key: value for key, value in labels.items() if value}


def time_series(name: str) -> Series:
    kind = _KINDS.get(name, "nested")
    return Series(kind, name, "latency" if kind == "path" else "time", "ms")


def layer_series(
    name: str, position: int, passes: int, total: float, mean: float, median: float | None
) -> Series:
    op_type = "Reformat" if name.startswith("Reformatting CopyNode") else None
    series = Series("layer", name, "time", "ms", position=position, op_type=op_type)
    series.n, series.total, series.mean, series.p50 = passes, total, mean, median
    return series
