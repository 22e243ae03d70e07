"""Chrome trace JSON from any producer: PyTorch, TensorFlow, an application, logpipe's export."""

from logpipe.formats.api import Detect, Format
from logpipe.formats.chrome.trace import SOURCE, read
from logpipe.formats.options import LATENCY

_MARKERS = ('"traceevents"', '"ph":"', '"ph": "', '"ph" : "')

# Exclusive, because ONNX Runtime's profile is such a trace too, and has its own reader.
FORMATS = (Format(SOURCE, 1, Detect(_MARKERS, exclusive=True), read, options=(LATENCY,)),)
