"""TensorFlow Lite and LiteRT: benchmark output, operator profiles, arena dumps and states."""

from logpipe.formats.api import FileFormat, TextFormat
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
    "different performance options",
)

FORMATS: tuple[FileFormat | TextFormat, ...] = (TextFormat(_MARKERS, read),)
