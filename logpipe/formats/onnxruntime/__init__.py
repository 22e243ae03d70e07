"""ONNX Runtime: the profile that `enable_profiling` writes."""

from logpipe.formats.api import Detect, Format
from logpipe.formats.onnxruntime.profile import MARKERS, claim_empty, read

FORMATS = (Format("onnxruntime", 2, Detect(MARKERS, claim=claim_empty), read),)
