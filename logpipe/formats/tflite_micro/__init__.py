"""TensorFlow Lite Micro: the lines of its profiler and of its recording allocator."""

from logpipe.formats.api import Detect, Format
from logpipe.formats.tflite_micro.reader import read

_MARKERS = (
    " ticks (",
    "recordingmicroallocator]",
    'tag","ticks',
    "tag,ticks",
    "tag;ticks",
    "total ticks across all",
)

FORMATS = (Format("tflite-micro", 1, Detect(_MARKERS), read),)
