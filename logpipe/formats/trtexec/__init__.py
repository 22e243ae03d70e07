"""TensorRT's trtexec: its console, and the files of --exportTimes and --exportProfile."""

from logpipe.formats.api import Detect, Format
from logpipe.formats.trtexec.reader import claim, read

_MARKERS = ("tensorrt.trtexec", "=== performance summary ===", "=== profile (", "timing trace has")

FORMATS = (Format("trtexec", 1, Detect(_MARKERS, claim=claim, among_text=True), read),)
