"""GstShark, NNShark and GStreamer's core tracers.

The text log and the CTF trace are parsed into the streams of `records`, and series are made from
those. NNShark's live log has no records, and gives its series directly.
"""

import re

from logpipe.formats.api import Detect, Format
from logpipe.formats.gstreamer import ctf, folder, tracer_text

FORMATS = (
    Format(
        "gstshark-folder",
        version=2,
        detect=Detect(claim=folder.claim, signature=re.compile(re.escape(ctf.MAGIC))),
        read=folder.read,
        chunked=True,
    ),
    Format("gstreamer-text", 2, Detect(markers=("gst_tracer",)), tracer_text.read, chunked=True),
)
