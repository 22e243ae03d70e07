"""nntrainer: its time and memory traces, and its console with the profile report."""

from logpipe.formats.api import Detect, Format
from logpipe.formats.nntrainer import console, pairing, trace
from logpipe.formats.options import NNTRAINER_POINTS

FORMATS = (
    Format("nntrainer-console", 2, Detect(console.MARKERS), console.read),
    Format(
        "nntrainer-trace",
        version=2,
        detect=Detect(trace.MARKERS, claim=pairing.claim, among_text=True),
        read=trace.read,
        options=(NNTRAINER_POINTS,),
    ),
)
