"""TFProfiler, an Android app that times one model under several configurations."""

import re

from logpipe.formats.api import Detect, Format
from logpipe.formats.tfprofiler import database, export

_SIGNATURE = re.compile(b"|".join(map(re.escape, database.MAGIC)))

FORMATS = (
    Format("tfprofiler-csv", 2, Detect(export.MARKERS), export.read),
    Format(
        "tfprofiler-database",
        version=1,
        detect=Detect(claim=database.claim, signature=_SIGNATURE, sidecars=(database.WAL,)),
        read=database.read,
    ),
)
