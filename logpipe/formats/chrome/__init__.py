"""Chrome trace JSON from any producer: PyTorch, TensorFlow, an application, logpipe's export."""

from logpipe.formats import limits
from logpipe.formats.api import Detect, Format
from logpipe.formats.chrome.trace import SOURCE, read
from logpipe.formats.options import LATENCY
from logpipe.formats.tally import Tally

_MARKERS = ('"traceevents"', '"ph":"', '"ph": "', '"ph" : "')

# Exclusive, because ONNX Runtime's profile is such a trace too, and has its own reader.
_DETECT = Detect(_MARKERS, exclusive=True)
_EVENTS = Tally(limits.TRACE_EVENTS, r'"ph" *:')

FORMATS = (Format(SOURCE, 1, _DETECT, read, options=(LATENCY,), tallies=(_EVENTS,)),)
