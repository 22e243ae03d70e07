"""NNShark's live log: a display that was sampled ten times a second, and a row per buffer."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import chain

from logpipe.formats import limits
from logpipe.formats.api import File, ParseContext
from logpipe.formats.common.chunks import line_chunks
from logpipe.formats.gstreamer import live_index
from logpipe.formats.gstreamer.live_chunk import (
    LEVEL,
    Key,
    ParsedLive,
    parse_buffers,
    parse_log,
)
from logpipe.formats.gstreamer.live_index import Index
from logpipe.formats.gstreamer.live_series import LiveRun
from logpipe.model.problems import Code
from logpipe.model.runs import Run
from logpipe.model.samples import Samples, extend_each

BUFFER_PREFIX = "buffer-"
_LARGEST_FIRST = 6e11  # ten minutes in ns; a first change past that is not a measurement


def read(context: ParseContext, names: File, log: File | None, buffer_files: Sequence[File]) -> Run:
    index = live_index.read(names)
    run = context.new_run("nnshark")
    if index.start_ms is None:
        message = "lacks its last line, the start time, so it is cut and names may be missing."
        run.cut_short(message, path=names.path)
    else:
        run.recorded_at = datetime(1970, 1, 1) + timedelta(milliseconds=index.start_ms)
    if log is None:
        message = "has no file `log` beside it, so only buffer rates are known."
        run.note(Code.MISSING_FILE, message, path=names.path)
    elif not log.size:
        message = "is empty, so the run ended before the first tick or the copy failed."
        run.cut_short(message, code=Code.EMPTY_TRACE, path=log.path)
    display = _read_log(context, run, log, index) if log else ParsedLive()
    buffers = _read_buffers(context, run, buffer_files, index)
    LiveRun(run, index, display, buffers).fill(context.sink)
    return run


def _read_log(context: ParseContext, run: Run, file: File, index: Index) -> ParsedLive:
    parser = partial(parse_log, sink=context.sink)
    chunks = list(line_chunks(file, _chunk_bytes(context)))
    whole = ParsedLive()
    seen: set[Key] = set()
    for chunk, part in zip(chunks, context.map(parser, chunks), strict=True):
        # NNShark takes each first difference from memory that it never initialised.
        dirty = frozenset(
            key
            for key, samples in part.samples.items()
            if key.what < LEVEL
            and key not in seen
            and not 0 <= samples.first_value < _LARGEST_FIRST
        )
        seen.update(part.samples)
        limits.NAMES.check(len(seen), file.path)
        if dirty:
            _note_dirty(run, file, index, {key: part.samples[key] for key in dirty}, whole.ticks)
            part = parser(chunk, dirty=dirty)
        for key, samples in part.samples.items():
            summed = key.what < LEVEL and key in whole.samples
            before = whole.samples[key].last_value if summed else 0
            part.samples[key] = samples.shifted(whole.ticks, before)
        _append(whole, part)
    hint = " If one held a difference, that element's later values are all off by it."
    _note_damage(run, file, whole, hint)
    return whole


def _read_buffers(
    context: ParseContext, run: Run, files: Sequence[File], index: Index
) -> dict[str, Samples]:
    """Read the samples of each pad, by the pad's spelling in `log_metadata`."""
    parser = partial(parse_buffers, sink=context.sink, start_ms=index.start_ms)
    chunks = [chunk for file in files for chunk in line_chunks(file, _chunk_bytes(context))]
    wholes = {file: ParsedLive() for file in files}
    small = sum(file.size for file in files) < _chunk_bytes(context)
    parts = context.map(parser, [chunks] if small and chunks else [[chunk] for chunk in chunks])
    for chunk, part in zip(chunks, chain.from_iterable(parts), strict=True):
        _append(wholes[chunk.file], part)
    found = {}
    for file, whole in wholes.items():
        _note_damage(run, file, whole)
        for samples in whole.samples.values():
            found[file.name.removeprefix(BUFFER_PREFIX)] = samples
    return found


def _chunk_bytes(context: ParseContext) -> int:
    """Cut smaller chunks than usual, as these lines are short and memory grows with their count."""
    return 1 + context.chunk_bytes // 4


def _append(whole: ParsedLive, part: ParsedLive) -> None:
    extend_each(whole.samples, part.samples)
    whole.cpu += [(whole.ticks + tick, loads) for tick, loads in part.cpu]
    whole.bad_lines += [whole.lines + line for line in part.bad_lines]
    whole.lines += part.lines
    whole.ticks += part.ticks
    whole.cut = part.cut


def _note_damage(run: Run, file: File, whole: ParsedLive, hint: str = "") -> None:
    if whole.cut:
        message = "its last line has no end, so it may be cut and was left out."
        run.cut_short(message, path=file.path, line=whole.lines)
    if bad := whole.bad_lines:
        message = f"lines that NNShark does not write were left out.{hint}"
        run.note(Code.BAD_LINES, message, path=file.path, line=bad[0], count=len(bad))


def _note_dirty(run: Run, file: File, index: Index, dirty: dict[Key, Samples], ticks: int) -> None:
    for key, samples in sorted(dirty.items()):
        name = index.names.get(key.entry, f"entry {key.entry}")
        outcome = (
            "Nothing had been measured yet, so the rest should be exact."
            if ticks + samples.first_time <= 0
            else "It may have held a measurement too, and then the whole series is off by that."
        )
        message = f"the first value of {name} is leftover memory, and was left out. {outcome}"
        run.note(Code.DIRTY_BASELINE, message, path=file.path)
