"""GstShark, NNShark and GStreamer's core tracers.

Each of the three formats has a plain parser for small files and odd lines, and a polars one for
large files. Both end in tracks, and series are made from those.
"""

from logpipe.formats.api import FileFormat
from logpipe.formats.gstreamer import ctf, folder

# The text log is not listed: `registry` finds it by its marker, and hands it the whole file.
FORMATS = (FileFormat(folder.claim, folder.read, magic=(ctf.MAGIC,), chunked=True),)
