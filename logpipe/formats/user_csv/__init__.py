"""An application's own timings: a CSV file with a row for each frame, read with `--latency`."""

from logpipe.formats.api import Detect, Format
from logpipe.formats.options import LATENCY
from logpipe.formats.user_csv.header import may_be_table, skip_hint
from logpipe.formats.user_csv.timings import SOURCE, read

_DETECT = Detect(head=may_be_table, exclusive=True, skip_hint=skip_hint)

FORMATS = (Format(SOURCE, 1, _DETECT, read, options=(LATENCY,)),)
