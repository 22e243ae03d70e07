"""Model files, .tflite and .onnx. They give no run: their operators describe the profiles'."""

import mmap
import re
from collections.abc import Iterator, Sequence

from logpipe.formats.api import Claim, Detect, File, Format, ParseContext
from logpipe.formats.models import onnx, tflite
from logpipe.formats.models.binary import MOST_FIELDS, DamagedModel, ModelBytes, ModelTooLarge
from logpipe.model.model_file import ModelFile
from logpipe.model.problems import Code, Problem

_TFLITE = re.compile(rb"(?s)...\x00" + tflite.SIGNATURE)
_SUFFIXES = (".tflite", ".onnx")
_LFS_POINTER = b"version https://git-lfs"


def _claim(files: Sequence[File]) -> Iterator[Claim]:
    for file in files:
        if _TFLITE.match(file.head) or file.name.lower().endswith(_SUFFIXES):
            yield Claim([file])


def _read(context: ParseContext) -> None:
    """Add the file's model, or a warning. The logs beside a bad model are as good as before."""
    [file] = context.files
    try:
        context.models.append(read_model(file))
        return
    except DamagedModel as error:
        reason = f"the model cannot be read: {error}. Copy the whole file again."
    except ModelTooLarge:
        reason = f"the model's graph is over the limit of {MOST_FIELDS:,} fields, or is damaged."
    message = f"{reason} Profiles are stored without its shapes and MACs."
    context.note(Problem(Code.UNUSABLE_MODEL, message, file.path))


def read_model(file: File) -> ModelFile:
    """Parse a model. The file is mapped, so its weights are never loaded."""
    if not file.size:
        raise DamagedModel("the file is empty")
    name, _, suffix = file.name.rpartition(".")
    with (
        open(file.content, "rb") as stream,
        mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        if data[: len(_LFS_POINTER)] == _LFS_POINTER:
            raise DamagedModel("it is only a Git LFS pointer, which `git lfs pull` replaces")
        is_onnx = suffix.lower() == "onnx" and not _TFLITE.match(data[:8])
        model = (onnx.parse if is_onnx else tflite.parse)(name or suffix, ModelBytes(data))
    if not model.layers:
        raise DamagedModel("it holds no operator")
    return model


_DETECT = Detect(claim=_claim, signature=_TFLITE, suffixes=_SUFFIXES)
FORMATS = (Format("model", 1, _DETECT, _read, copies_count=True),)
