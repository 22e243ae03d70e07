"""OpenVINO's benchmark_app, Python or C++: its console output and its reports."""

from logpipe.formats.base import FileFormat, TextFormat
from logpipe.formats.openvino import console, reports

FORMATS: tuple[FileFormat | TextFormat, ...] = (
    TextFormat(console.MARKERS, console.read),
    FileFormat(reports.claim, reports.read_claimed),
    TextFormat(reports.MARKERS, reports.read),  # reports that were printed into a longer log
)
