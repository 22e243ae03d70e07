"""The list of formats, and how files find theirs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from logpipe.formats import (
    chrome,
    executorch,
    gna,
    gstreamer,
    llamacpp,
    models,
    nnstreamer,
    nntrainer,
    onnxruntime,
    openvino,
    tegrastats,
    tflite,
    tflite_micro,
    tfprofiler,
    trtexec,
    user_csv,
)
from logpipe.formats.api import CHUNK_BYTES, HEAD_BYTES, Claim, File, Format, ParseContext
from logpipe.formats.common.lines import find_markers

# Earlier formats claim files first.
FORMATS: tuple[Format, ...] = (
    *models.FORMATS,
    *gstreamer.FORMATS,
    *nnstreamer.FORMATS,
    *nntrainer.FORMATS,
    *trtexec.FORMATS,
    *tegrastats.FORMATS,
    *llamacpp.FORMATS,
    *tflite.FORMATS,
    *tflite_micro.FORMATS,
    *executorch.FORMATS,
    *tfprofiler.FORMATS,
    *gna.FORMATS,
    *openvino.FORMATS,
    *onnxruntime.FORMATS,
    *chrome.FORMATS,
    *user_csv.FORMATS,
)

_OVERLAP = 256  # longer than any marker, with colour codes inside it


def named(name: str) -> Format:
    return next(each for each in FORMATS if each.name == name)


def with_signature(name: str, head: bytes) -> list[Format]:
    """List the formats whose binary files may be named so, or start so."""
    return [
        each
        for each in FORMATS
        if (each.detect.signature and each.detect.signature.match(head))
        or name.lower().endswith(each.detect.suffixes)
    ]


def is_companion(file: File) -> bool:
    return any(each.detect.companion(file) for each in FORMATS if each.detect.companion)


def skip_hint(file: File) -> str | None:
    """Say what would make a file readable that gave no run, if a format knows."""
    file = _with_head(file)
    hints = (each.detect.skip_hint(file) for each in FORMATS if each.detect.skip_hint)
    return next(filter(None, hints), None)


def claim(files: Sequence[File]) -> Iterator[tuple[Format | None, Claim]]:
    """Divide one folder's files into recordings. A file that no format claims is text to search."""
    for each in FORMATS:
        taken: set[int] = set()
        for found in each.detect.claim(files) if each.detect.claim else ():
            taken.update(map(id, found.files))
            yield each, found
        files = [file for file in files if id(file) not in taken] if taken else files
    for file in files:
        yield None, Claim([file])


def is_chunked(owner: Format | None, first: File) -> bool:
    """Tell whether reading the recording is mostly work that can be spread over cores."""
    if owner:
        return owner.chunked
    chunked = [each for each in FORMATS if each.chunked]
    return any(_search(first._replace(size=min(first.size, CHUNK_BYTES)), chunked))


def detect(owner: Format | None, files: Sequence[File]) -> list[Format]:
    """List the formats that might read a recording, without reading it."""
    searched = files if owner is None or owner.detect.among_text else ()
    found = (each for file in searched for each in _search(file, _others(owner)))
    return [*filter(None, [owner]), *found]


def read(owner: Format | None, context: ParseContext) -> list[Format]:
    """Fill `context` with its runs, in file order. Return the formats that were tried."""
    tried = []
    if owner:
        tried.append(owner)
        context.claimed = True
        _read_as(owner, context)
    for file in context.files if owner is None or owner.detect.among_text else ():
        runs, problems = len(context.runs), len(context.problems)
        text = replace(context, files=[file], claimed=False, own_ranges=[])
        for found in _search(file, _others(owner), text.own_ranges):
            tried.append(found)
            if not (found.detect.exclusive and (owner or context.runs)):
                _read_as(found, text)
        if owner:  # the recording may be named after another of its files
            of_runs = (problem for run in context.runs[runs:] for problem in run.problems)
            for problem in (*context.problems[problems:], *of_runs):
                problem.path = problem.path or file.path
    context.runs.sort(key=lambda run: run.line)
    return tried


def _read_as(reader: Format, context: ParseContext) -> None:
    """Call a reader with only its own options and companions."""
    is_own = reader.detect.companion or (lambda file: False)
    options = {each.name: context.options.get(each.name) for each in reader.options}
    companions = [file for file in context.companions if is_own(file)]
    for tally in reader.tallies:
        tally.check(context.files[0])
    earlier = len(context.runs)
    reader.read(replace(context, options=options, companions=companions))
    for run in context.runs[earlier:]:
        run.reader_version = reader.version


def _others(owner: Format | None) -> list[Format]:
    return [each for each in FORMATS if each is not owner]


def _search(
    file: File, formats: Sequence[Format], skip: Sequence[tuple[int, int]] = ()
) -> Iterator[Format]:
    """Yield each format as it is found, the exclusive ones last. `skip` may grow meanwhile."""
    headed = _with_head(file)
    found = [each for each in formats if each.detect.head and each.detect.head(headed)]
    # A bulk format reads first, if it shows this early, as its own ranges need no search.
    for each in formats:
        if each.chunked and each.detect.markers and each not in found:
            found += [each] if find_markers(headed.head, each.detect.markers) else []
    yield from (each for each in found if not each.detect.exclusive)
    for start in range(0, file.size, CHUNK_BYTES):
        if _covers(skip, start, min(file.size, start + CHUNK_BYTES)):
            continue
        left = [each for each in formats if each not in found]
        data = file.read(start, start + CHUNK_BYTES + _OVERLAP)
        seen = find_markers(data, [marker for each in left for marker in each.detect.markers])
        new = [each for each in left if seen.intersection(each.detect.markers)]
        found += new
        yield from (each for each in new if not each.detect.exclusive)
    yield from (each for each in formats if each.detect.exclusive and each in found)


def _covers(ranges: Sequence[tuple[int, int]], start: int, stop: int) -> bool:
    for first, last in sorted(ranges):
        if first <= start < last:
            start = last
    return start >= stop


def _with_head(file: File) -> File:
    return file if file.head else file._replace(head=file.read(0, HEAD_BYTES))
