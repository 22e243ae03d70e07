"""GstShark, NNShark and GStreamer's core tracers.

The text log and the CTF trace are parsed into the streams of `records`, and series are made from
those. NNShark's live log has no records, and gives its series directly.
"""

import re

from logpipe.formats import limits
from logpipe.formats.api import Detect, Format
from logpipe.formats.gstreamer import ctf, dot, folder, tracer_text
from logpipe.formats.tally import Tally

FORMATS = (
    Format(
        "gstshark-folder",
        version=3,
        detect=Detect(
            claim=folder.claim, signature=re.compile(re.escape(ctf.MAGIC)), companion=dot.is_dump
        ),
        read=folder.read,
        chunked=True,
    ),
    Format(
        "gstreamer-text",
        version=3,
        detect=Detect(markers=("gst_tracer",), companion=dot.is_dump, skip_hint=dot.skip_hint),
        read=tracer_text.read,
        tallies=(
            Tally(limits.NAMES, r" (?:element|pad|queue)=\(string\)[^,;\n]+", distinct=True),
            Tally(limits.RUNS, r"\d+ +0x", distinct=True),  # a pid, which a thread follows
        ),
        chunked=True,
    ),
)
