"""llama.cpp: llama-bench in each of its forms, and the timings that other programs end with."""

from logpipe.formats.api import Detect, Format
from logpipe.formats.llamacpp import bench, timings

FORMATS = (
    Format("llama-bench", 1, Detect(markers=("stddev_ts", " t/s ")), bench.read),
    Format("llama-timings", 1, Detect(markers=("eval time =",)), timings.read),
)
