"""nntrainer: its time and memory traces, and its console with the profile report."""

from logpipe.formats.api import FileFormat, TextFormat
from logpipe.formats.nntrainer import console, pairing, trace

_PRINTED_TRACES = TextFormat(trace.MARKERS, trace.read_among_text)

FORMATS: tuple[FileFormat | TextFormat, ...] = (
    FileFormat(pairing.claim, trace.read, among_text=_PRINTED_TRACES),
    TextFormat(console.MARKERS, console.read),
    _PRINTED_TRACES,
)
