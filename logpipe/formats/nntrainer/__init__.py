"""nntrainer: its time and memory traces, and its console with the profile report."""

from logpipe.formats.base import FileFormat, TextFormat
from logpipe.formats.nntrainer import console, pairing, trace

FORMATS: tuple[FileFormat | TextFormat, ...] = (
    FileFormat(pairing.claim, trace.read),
    TextFormat(console.MARKERS, console.read),
    TextFormat(trace.MARKERS, trace.read_among_text),
)
