"""The list of formats, and how the files of a folder find theirs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from logpipe.formats import gna, gstreamer, nntrainer, onnxruntime, openvino, tflite, tfprofiler
from logpipe.formats.api import CHUNK_BYTES, Claim, File, FileFormat, ParseContext, TextFormat
from logpipe.formats.common.lines import decode
from logpipe.formats.gstreamer import tracer_text

# Raise this when a reader's results change: the next ingest then reads stored logs again.
READERS_VERSION = 1

FORMATS: tuple[FileFormat | TextFormat, ...] = (
    *gstreamer.FORMATS,
    *nntrainer.FORMATS,
    *tflite.FORMATS,
    *tfprofiler.FORMATS,
    *gna.FORMATS,
    *openvino.FORMATS,
    *onnxruntime.FORMATS,
)

_FILE_FORMATS = [each for each in FORMATS if isinstance(each, FileFormat)]
_TEXT_FORMATS = [each for each in FORMATS if isinstance(each, TextFormat)]
_MARKERS = tuple(marker for each in _TEXT_FORMATS for marker in each.markers)
_OVERLAP = 256  # longer than any marker, with colour codes inside it

MAGIC = tuple(magic for each in _FILE_FORMATS for magic in each.magic)


def sidecars(head: bytes) -> list[str]:
    """Suffixes of the neighbours that must be read along with a file that starts so."""
    return [name for each in _FILE_FORMATS if head.startswith(each.magic) for name in each.sidecars]


def claim(files: Sequence[File]) -> Iterator[tuple[FileFormat | None, Claim]]:
    """Part one folder's files into recordings. A file that no format claims is text to search."""
    for file_format in _FILE_FORMATS:
        taken: set[int] = set()
        for found in file_format.claim(files):
            taken.update(map(id, found.files))
            yield file_format, found
        files = [file for file in files if id(file) not in taken]
    for file in files:
        yield None, Claim([file])


def is_chunked(file_format: FileFormat | None, first: File) -> bool:
    """Whether reading the recording is mostly work that can be spread over cores."""
    if file_format:
        return file_format.chunked
    return tracer_text.MARKER in first.read(0, CHUNK_BYTES)


def read(file_format: FileFormat | None, context: ParseContext) -> None:
    """Fill `context` with its runs, in file order."""
    if file_format:
        file_format.read(context)
        for file in context.mixed:
            _read_rest(context, file, file_format)
    else:
        _read_text(context)
    context.runs.sort(key=lambda run: run.line)


def _read_rest(context: ParseContext, file: File, owner: FileFormat) -> None:
    """Search a claimed file for other formats, as it would be if it began with them."""
    rest = replace(context, files=[file], runs=[], problems=[])
    _read_text(rest, but=owner.among_text)
    for problem in (*rest.problems, *(each for run in rest.runs for each in run.problems)):
        problem.path = problem.path or file.path
    context.runs += rest.runs
    context.problems += rest.problems


def _read_text(context: ParseContext, but: TextFormat | None = None) -> None:
    file = context.files[0]
    seen: set[str] = set()
    for start in range(0, file.size, CHUNK_BYTES):
        data = file.read(start, start + CHUNK_BYTES + _OVERLAP)
        if tracer_text.MARKER in data:
            # Tracer logs run to gigabytes, so their reader searches the other lines as it goes.
            seen = tracer_text.read(context, watch=_MARKERS)
            break
        text = decode(data).lower()
        for text_format in _TEXT_FORMATS:  # one marker of each is enough
            seen.update(islice((marker for marker in text_format.markers if marker in text), 1))
    for text_format in _TEXT_FORMATS:
        if text_format is not but and seen.intersection(text_format.markers):
            text_format.read(context)
