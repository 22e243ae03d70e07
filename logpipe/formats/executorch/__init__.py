"""ExecuTorch: the Inspector's table of events, as printed, as TSV or as CSV."""

from logpipe.formats.api import Detect, Format
from logpipe.formats.executorch.reader import read

FORMATS = (Format("executorch", 1, Detect(("event_block_name",)), read),)
