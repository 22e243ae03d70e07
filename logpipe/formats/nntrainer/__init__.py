"""nntrainer: its time and memory traces, and its console with the profile report."""

from logpipe.formats.api import Detect, Format, ParseContext
from logpipe.formats.nntrainer import console, pairing, trace
from logpipe.formats.options import NNTRAINER_POINTS


def _read_traces(context: ParseContext) -> None:
    (trace.read if context.claimed else trace.read_among_text)(context)


FORMATS = (
    Format("nntrainer-console", 2, Detect(console.MARKERS), console.read),
    Format(
        "nntrainer-trace",
        version=1,
        detect=Detect(trace.MARKERS, claim=pairing.claim, among_text=True),
        read=_read_traces,
        options=(NNTRAINER_POINTS,),
    ),
)
