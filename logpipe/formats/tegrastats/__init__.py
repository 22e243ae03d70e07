"""tegrastats, which samples the load, clocks, temperatures and power of a Jetson board."""

from logpipe.formats.api import Detect, Format
from logpipe.formats.tegrastats.reader import read

FORMATS = (Format("tegrastats", 1, Detect(markers=("mb (lfb ",)), read),)
