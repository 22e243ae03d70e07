"""ONNX Runtime: the profile that `enable_profiling` writes."""

from logpipe.formats.api import Detect, Format, ParseContext
from logpipe.formats.onnxruntime import profile


def _read(context: ParseContext) -> None:
    (profile.read_empty if context.claimed else profile.read)(context)


FORMATS = (Format("onnxruntime", 1, Detect(profile.MARKERS, claim=profile.claim_empty), _read),)
