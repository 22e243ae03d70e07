"""ONNX Runtime: the profile that `enable_profiling` writes."""

from logpipe.formats.api import FileFormat, TextFormat
from logpipe.formats.onnxruntime import profile

FORMATS: tuple[FileFormat | TextFormat, ...] = (
    FileFormat(profile.claim_empty, profile.read_empty),
    TextFormat(profile.MARKERS, profile.read),
)
