"""TensorFlow Lite and LiteRT: benchmark output, operator profiles, arena dumps and states."""

from logpipe.formats import limits
from logpipe.formats.api import Detect, Format
from logpipe.formats.tally import Tally
from logpipe.formats.tflite.reader import read

_MARKERS = (
    "ktflitearenarw",
    "parameter values verbosely",
    "num runs: [",
    "graph: [",
    "initialized session in",
    "inference timings in us",
    "times called",
    "warmup (first):",
    "benchmark_litert_model",
    "arena (normal)",
    "different performance options",
)
_TALLIES = (
    Tally(limits.RUNS, "Inference timings in us"),
    Tally(limits.NAMES, r"\t ?\[[^\t\n]*\]:\d+", distinct=True),  # a profile's row ends so
)

FORMATS = (Format("tflite", 2, Detect(_MARKERS), read, tallies=_TALLIES),)
