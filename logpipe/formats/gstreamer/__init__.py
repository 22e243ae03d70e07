"""GstShark, NNShark and GStreamer's core tracers.

Each of the three formats has a plain parser for small files and odd lines, and a polars one for
large files. Both end in tracks, and series are made from those.
"""

import re

from logpipe.formats.api import Detect, Format, ParseContext
from logpipe.formats.gstreamer import ctf, folder, tracer_text


def _read_text(context: ParseContext) -> None:
    tracer_text.read(context, watch=())


FORMATS = (
    Format(
        "gstshark-folder",
        version=1,
        detect=Detect(claim=folder.claim, signature=re.compile(re.escape(ctf.MAGIC))),
        read=folder.read,
        chunked=True,
    ),
    Format("gstreamer-text", 1, Detect(markers=("gst_tracer",)), _read_text, chunked=True),
)
