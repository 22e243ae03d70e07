"""OpenVINO's benchmark_app, Python or C++: its console output and its reports."""

from logpipe.formats import limits
from logpipe.formats.api import Detect, Format
from logpipe.formats.openvino import console, reports
from logpipe.formats.options import GNA_CLOCK_MHZ
from logpipe.formats.tally import Tally

FORMATS = (
    Format(
        "openvino-console",
        2,
        Detect(console.MARKERS),
        console.read,
        options=(GNA_CLOCK_MHZ,),
        tallies=(Tally(limits.RUNS, r"\[Step 1/1\d\]"),),
    ),
    Format(
        "openvino-report",
        version=2,
        detect=Detect(reports.MARKERS, claim=reports.claim, among_text=True),
        read=reports.read,
        options=(GNA_CLOCK_MHZ,),
    ),
)
