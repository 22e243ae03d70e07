"""Intel GNA: OpenVINO's speech samples. `counters` also serves the reader of benchmark_app."""

from logpipe.formats.api import FileFormat, TextFormat
from logpipe.formats.gna import speech_log

FORMATS: tuple[FileFormat | TextFormat, ...] = (TextFormat(speech_log.MARKERS, speech_log.read),)
