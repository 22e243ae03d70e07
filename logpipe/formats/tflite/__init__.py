"""TensorFlow Lite and LiteRT: benchmark output, operator profiles, arena dumps and states."""

from logpipe.formats.api import Detect, Format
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

FORMATS = (Format("tflite", 2, Detect(_MARKERS), read),)
