"""OpenVINO's benchmark_app, Python or C++: its console output and its reports."""

from logpipe.formats.api import FileFormat, TextFormat
from logpipe.formats.openvino import console, reports

_PRINTED_REPORTS = TextFormat(reports.MARKERS, reports.read)  # those inside a longer log

FORMATS: tuple[FileFormat | TextFormat, ...] = (
    TextFormat(console.MARKERS, console.read),
    FileFormat(reports.claim, reports.read_claimed, among_text=_PRINTED_REPORTS),
    _PRINTED_REPORTS,
)
