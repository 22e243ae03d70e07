"""Reads the traces in a file, which may be as nntrainer wrote it or lie among other output."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl

from logpipe.formats import limits
from logpipe.formats.api import File
from logpipe.formats.common.learnt_prefixes import Landmarks
from logpipe.formats.common.lines import Line, decode, read_lines, split_lines
from logpipe.formats.common.prefixes import Stream
from logpipe.formats.nntrainer.points import START, STEP, Points, in_pages, step_of
from logpipe.formats.nntrainer.scratch_array import WINDOW
from logpipe.model.problems import Code

_LANDMARKS = Landmarks(rf"\b[0-9]+(?:\tstart\t|[ \t]+{STEP}\b)")
_POINT = re.compile(r"\s*([0-9]{1,20})(\s+)(\S.*)")
_DAMAGED_POINT = re.compile(r"^\s*\d+(?:\t|$)|: (?:F|CG|CD|AG)(?:\t|$)")
_UNTOUCHED = re.compile(rb"(?:[0-9]{1,10}\t[!-~][ -~]*+(?<! )\t\n)*+")
_COLUMNS = {"value": pl.Int64, "message": pl.String, "nothing": pl.String}
_BLANKS = ("\t", " ")
_BLOCK_BYTES = 2 << 20
_MOST_KB = 1 << 34  # 16 TiB


def read_traces(file: File, scratch: Path | None) -> list[Points]:
    """Read the traces in a file: one, unless several were pasted together."""
    untouched = _read_untouched(file, scratch)
    found = [untouched] if untouched else _parse(file, read_lines(file, _LANDMARKS), scratch)
    return [part for points in found for part in _split_at_starts(points)]


def read_head(file: File) -> Points | None:
    """Read the first trace that begins in the file's head."""
    found = _parse(file, split_lines(file.head, landmarks=_LANDMARKS), None)
    return found[0] if found else None


def _read_untouched(file: File, scratch: Path | None) -> Points | None:
    """Read a block at a time, if the file holds only whole points and perhaps a cut last line."""
    points = Points(file, scratch)
    with file.open() as stream:
        while block := stream.read(_BLOCK_BYTES):
            block += stream.readline(_BLOCK_BYTES)
            if _UNTOUCHED.fullmatch(block[block.rfind(b"\n") + 1 :] + b"\n"):
                block += b"\n"  # the last line has its closing tab, and lacks only its line end
            block, end, rest = block.rpartition(b"\n")
            if not _UNTOUCHED.fullmatch(block + end):
                return None
            if block:
                rows = pl.read_csv(
                    block, has_header=False, separator="\t", quote_char=None, schema=_COLUMNS
                )
                messages = rows["message"].unique(maintain_order=True)
                which = rows["message"].cast(pl.Enum(messages)).to_physical().to_numpy()
                lines = np.arange(len(rows)) + len(points) + 1
                points.extend(rows["value"].to_numpy(), messages.to_list(), which, lines)
            if rest:
                if stream.read(1) or not re.fullmatch(rb"[0-9]+(?:\t[ -~]*\t?)?", rest):
                    return None
                points.cut_at = len(points) + 1
    return points if points.has_start else None


def _parse(file: File, lines: Iterable[Line], scratch: Path | None) -> list[Points]:
    parsers: dict[Stream, _PointParser] = {}
    for line in lines:
        if line.stream not in parsers:
            if not _POINT.fullmatch(line.text):
                continue
            parsers[line.stream] = _PointParser(file, scratch)
        parsers[line.stream].take(line)
    found = list(filter(None, (parser.finish() for parser in parsers.values())))
    # A process with neither a start nor a layer only printed lines that begin with a number.
    return [points for points in found if points.has_start or points.layer_points]


class _PointParser:
    """Picks the points out of one process's lines, whatever lies around and between them."""

    def __init__(self, file: File, scratch: Path | None) -> None:
        self._points = Points(file, scratch)
        self._waiting: list[tuple[int, str, int]] = []  # value, message and line
        self._tabbed = self._is_memory = False

    def take(self, line: Line) -> None:
        found = _POINT.fullmatch(line.text)
        message = found[3] if found else ""
        begun = bool(self._waiting)
        if found and (message == START or step_of(message).layer):
            self._tabbed = "\t" in found[2]
        elif found and not (begun and "\t" not in message and self._tabbed == ("\t" in found[2])):
            found = None  # other output that happens to begin with a number
        whole = line.whole or (step_of(message).layer and _ends_as_lines_do(self._points.file))
        if not whole and (found or line.text.strip().isdigit()):
            self._points.cut_at = line.number
        elif found and (value := self._value(found[1])) is not None:
            if len(self._waiting) >= WINDOW // 4:
                self._flush()
            self._is_memory |= not begun and message == START and value > 0
            self._waiting.append((value, message, line.number))
        elif begun and (found or _DAMAGED_POINT.search(line.text)):
            self._points.holes.add(len(self._points) + len(self._waiting))
            why = "a trace line cannot be read, so the interval around it was left out."
            self._points.note(Code.BAD_LINES, why, line.number)

    def finish(self) -> Points:
        last = self._waiting[-1:]
        del self._waiting[-1:]
        self._flush()
        if last and self._points.cut_at is None and self._is_half_a_step(last[0][1]):
            self._points.cut_at = last[0][2]
        else:
            self._waiting = last
            self._flush()
        return self._points

    def _flush(self) -> None:
        if self._waiting:
            values, messages, lines = zip(*self._waiting, strict=True)
            places = {message: place for place, message in enumerate(dict.fromkeys(messages))}
            self._points.extend(values, list(places), [places[each] for each in messages], lines)
            self._waiting = []

    def _value(self, digits: str) -> int | None:
        value = int(digits)
        if value >= 1 << 63:  # the clock was set back to before the start, and the count wrapped
            value -= 1 << 64
        if self._is_memory:
            return value if 0 <= value < _MOST_KB else None
        return value if abs(value) < 1 << 53 else None

    def _is_half_a_step(self, message: str) -> bool:
        """Tell whether the last line was cut, and an editor or a CI log then gave it a line end."""
        return (
            not step_of(message).layer
            and message not in self._points.id_of
            and (":" in message or "/" in message)
            and any(step.layer and step.message.startswith(message) for step in self._points.steps)
        )


def _ends_as_lines_do(file: File) -> bool:
    """Tell whether the last line has its closing tab, or the line before it has none either."""
    tail = decode(file.read(max(0, file.size - 4096))).splitlines()
    *_, before, last = "", "", *filter(str.strip, tail)
    return last.endswith(_BLANKS) or not before.endswith(_BLANKS)


def _split_at_starts(points: Points) -> list[Points]:
    """Split at each `start` that begins a trace. The application may write that word too."""
    begins = [0]
    for offset, ids in points.ids.windows() if START in points.id_of else ():
        for index in (np.flatnonzero(ids == points.id_of[START]) + offset).tolist():
            if index and _begins_trace(points, begins[-1], index):
                begins.append(index)
    if len(begins) == 1:
        return [points]
    limits.RUNS.check(len(begins), points.file.path)
    parts = [_copy(points, *ends) for ends in zip(begins, [*begins[1:], len(points)], strict=True)]
    parts[0].problems, parts[-1].cut_at = points.problems, points.cut_at
    return parts


def _begins_trace(points: Points, current: int, index: int) -> bool:
    values, ids = points.values, points.ids
    if values[index] == 0:
        return values[index - 1] > 0
    if not current + 2 <= index < len(ids) - 1 or ids[index + 1] != ids[current + 1]:
        return False
    if values[current] == 0:
        return in_pages(values.read(index, index + 8))
    return values[index] < values[index - 1]


def _copy(points: Points, begin: int, end: int) -> Points:
    part = Points(points.file, points.scratch)
    for start in range(begin, end, WINDOW):
        window = start, min(start + WINDOW, end)
        ids = points.ids.read(*window).tolist()
        places = {each: place for place, each in enumerate(dict.fromkeys(ids))}
        messages = [points.steps[each].message for each in places]
        which = [places[each] for each in ids]
        part.extend(points.values.read(*window), messages, which, points.lines.read(*window))
    part.holes = {index - begin for index in points.holes if begin <= index < end}
    return part
