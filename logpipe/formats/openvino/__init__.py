"""OpenVINO's benchmark_app, Python or C++: its console output and its reports."""

from logpipe.formats.api import Detect, Format
from logpipe.formats.openvino import console, reports
from logpipe.formats.options import GNA_CLOCK_MHZ

FORMATS = (
    Format("openvino-console", 2, Detect(console.MARKERS), console.read, options=(GNA_CLOCK_MHZ,)),
    Format(
        "openvino-report",
        version=2,
        detect=Detect(reports.MARKERS, claim=reports.claim, among_text=True),
        read=reports.read,
        options=(GNA_CLOCK_MHZ,),
    ),
)
