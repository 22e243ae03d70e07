"""Intel GNA: OpenVINO's speech samples. `counters` also serves the reader of benchmark_app."""

from logpipe.formats.api import Detect, Format
from logpipe.formats.gna import speech_log
from logpipe.formats.options import GNA_CLOCK_MHZ

FORMATS = (
    Format("gna-speech", 2, Detect(speech_log.MARKERS), speech_log.read, options=(GNA_CLOCK_MHZ,)),
)
