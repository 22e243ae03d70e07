"""The labels that a benchmark's settings give. Those of delegates are in `delegates`."""

import re
from collections.abc import Mapping
from pathlib import PureWindowsPath

from logpipe.formats.tflite.benchmark import Benchmark
from logpipe.model.labels import join_shapes

_SHAPES = re.compile(r"\d+(?:[,:]\d+)*", re.ASCII)
_NO_SIGNATURE = "<placeholder signature>"  # LiteRT's name for the only graph of an older model


def settings_labels(benchmark: Benchmark) -> dict[str, str]:
    given = benchmark.parameters.get
    threads = given("num threads") or given("#threads used for cpu inference") or ""
    shapes = given("input shapes", "").replace(" ", "")
    labels = {
        "model": PureWindowsPath(given("graph") or benchmark.model_path or "").stem,
        "threads": threads if threads.isdecimal() else "",  # -1 leaves it to the runtime
        "signature": given("signature to run", "").replace(_NO_SIGNATURE, ""),
        "shape": join_shapes(shapes.replace(",", "x").split(":"))
        if _SHAPES.fullmatch(shapes)
        else "",
        "precision": _precision(benchmark.parameters),
    }
    if benchmark.has_header:
        labels["profiled"] = "true" if given("enable op profiling") == "1" else "false"
    return {key: value for key, value in labels.items() if value}


def _precision(parameters: Mapping[str, str]) -> str:
    """Name the precision that was asked for. A delegate's option counts only if it is in use."""
    on = {name for name, value in parameters.items() if value == "1"}
    if "use gpu" in on and "allow lower precision in gpu" in parameters:
        return "fp16" if "allow lower precision in gpu" in on else "fp32"
    halved = on & {"allow fp16", "xnnpack_force_fp16"} or on >= {"use nnapi", "allow fp16 in nnapi"}
    return "fp16" if halved else ""
