"""Parses one chunk of NNShark's `log`, or of a `buffer-*` file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from logpipe.formats.common.byte_tables import Indexes, group_indexes
from logpipe.formats.common.chunks import Chunk
from logpipe.formats.common.line_shapes import LineShapes, Number
from logpipe.formats.common.lines import split_lines
from logpipe.model.samples import Floats, Samples, SampleSink

# What a line of `log` can change. The first two are written as differences.
RATE, TIME, LEVEL, LIMIT = range(4)
_UNIX_TIME_US = 1e15  # rows from before the start line hold the date; later ones count from it

# The grammar reads shapes, in which every digit is 0. Each group is named for a kind of line.
_INDEX, _DELTA, _COUNT = "0{1,5}", "-?0{1,19}", "0{1,10}"
_LOG = re.compile(
    rf"(?P<tick>t)|(?P<pad>p {_INDEX} {_DELTA})|(?P<cpu>c(?: -?{_COUNT})+)"
    rf"|(?P<element>{_INDEX} (?:{_DELTA}|\.)(?: (?:{_COUNT}|\.)){{2}})"
)
_BUFFER = re.compile(rf"(?P<buffer>-?{_COUNT}\.0{{6}} {_DELTA})")
_CELL = re.compile(r"[-.0]+")
_PROSE = re.compile(r"[ -/1-~]{5,}|")  # a title or a prompt cannot have held a value


class Key(NamedTuple):
    entry: int  # the index in `log_metadata`
    what: int


@dataclass
class ParsedLive:
    """Times are ticks in `log`, and sums begin at 0. In a buffer file, they are microseconds."""

    lines: int = 0
    ticks: int = 0
    samples: dict[Key, Samples] = field(default_factory=dict)
    cpu: list[tuple[int, list[float]]] = field(default_factory=list)  # a tick, each core's load
    bad_lines: list[int] = field(default_factory=list)
    cut: bool = False  # its last line has no end, and was left out


def parse_log(chunk: Chunk, sink: SampleSink, dirty: frozenset[Key] = frozenset()) -> ParsedLive:
    """Parse a chunk of `log`. The first change of each `dirty` key is left out."""
    table = _LineTable(chunk.read(), _LOG)
    parsed = table.parsed
    is_tick = table.has_kind("tick")
    tick_of = is_tick.cumsum(dtype=np.float64) - 1
    parsed.ticks = int(is_tick.sum())
    parsed.cpu = [(int(tick_of[line]), table.row(line)) for line in table.lines("cpu").tolist()]
    columns = {}
    for kind, changes in (("pad", [RATE]), ("element", [TIME, LEVEL, LIMIT])):
        lines = table.lines(kind)
        entries = table.cells(lines, 0).astype(np.intp)
        for column, what in enumerate(changes, 1):
            cells = table.cells(lines, column)
            changed = ~np.isnan(cells)
            ticks, cells = tick_of[lines[changed]], cells[changed]
            for entry, rows in group_indexes(entries[changed]):
                key = Key(entry, what)
                if len(rows := rows[1:] if key in dirty else rows):
                    values = cells[rows]
                    columns[key] = ticks[rows], values.cumsum() if what < LEVEL else values
    parsed.samples = sink.put_all(columns)
    return parsed


def parse_buffers(
    chunks: Sequence[Chunk], sink: SampleSink, start_ms: int | None
) -> list[ParsedLive]:
    """Parse chunks of buffer files, whose samples are each buffer's offset.

    They are parsed as one text, unless one is cut or needs cleaning.
    """
    texts = [chunk.read() for chunk in chunks]
    can_join = len(texts) == 1 or all(text.endswith(b"\n") for text in texts)
    table = _LineTable(b"".join(texts), _BUFFER) if can_join else None
    if table is None or (table.cleaned and len(texts) > 1):
        return [part for chunk in chunks for part in parse_buffers([chunk], sink, start_ms)]
    lines = table.lines("buffer")
    times = (table.cells(lines, 0) * 1e6).round()
    times[times > _UNIX_TIME_US] -= np.nan if start_ms is None else start_ms * 1000
    known = ~np.isnan(times)
    lines, times = lines[known], times[known]
    offsets = table.cells(lines, 1)
    parts = [ParsedLive(text.count(b"\n")) for text in texts] if texts[1:] else [table.parsed]
    stops = lines.searchsorted(np.cumsum([part.lines for part in parts[:-1]])).tolist()
    for part, (start, stop) in zip(parts, pairwise([0, *stops, len(lines)]), strict=True):
        if start < stop:
            part.samples[Key(0, 0)] = sink.put(times[start:stop], offsets[start:stop])
    return parts


class _LineTable:
    """The lines of a chunk by kind, with their numbers. A cell that holds a dot is NaN."""

    def __init__(self, data: bytes, grammar: re.Pattern[str]) -> None:
        lines = LineShapes(data, step=16)
        self.parsed = ParsedLive(len(lines))
        line_numbers = np.arange(1, len(lines) + 1)
        layouts = [_layout(shape, grammar) for shape in lines.shapes]
        self.cleaned = any(kind == "bad" for kind, _ in layouts)
        if self.cleaned:
            cleaned = list(split_lines(data))
            rows = (" ".join(line.text.split()) + "\n" * line.whole for line in cleaned)
            lines = LineShapes("".join(rows).encode(), step=16)
            line_numbers = np.array([line.number for line in cleaned], np.intp)
            layouts = [_layout(shape, grammar) for shape in lines.shapes]
        self._kinds = [kind for kind, _ in layouts]
        self._shape_of = lines.shape_of
        self._widths = [len(numbers) for _, numbers in layouts]
        if len(lines) and _may_be_cut(lines, grammar):
            self.parsed.cut = True
            self._kinds[lines.shape_of[-1]] = "cut"  # no other line lacks its end
        self._values, self._firsts = lines.numbers(
            np.arange(len(lines)), lines.shape_of, [numbers for _, numbers in layouts]
        )
        self.parsed.bad_lines = line_numbers[self.lines("bad")].tolist()

    def has_kind(self, kind: str) -> NDArray[np.bool]:
        return np.array([each == kind for each in self._kinds], bool)[self._shape_of]

    def lines(self, kind: str) -> Indexes:
        return self.has_kind(kind).nonzero()[0]

    def cells(self, lines: Indexes, column: int) -> Floats:
        return self._values[self._firsts[lines] + column]

    def row(self, line: int) -> list[float]:
        first = self._firsts[line]
        return list(map(float, self._values[first : first + self._widths[self._shape_of[line]]]))


@lru_cache(maxsize=4096)
def _layout(shape: bytes, grammar: re.Pattern[str]) -> tuple[str | None, list[Number]]:
    """Give the kind of a line of this shape, and its numbers."""
    text = shape.decode("latin-1").rstrip()
    if line := grammar.fullmatch(text):
        return line.lastgroup, [Number(cell.start(), cell[0]) for cell in _CELL.finditer(text)]
    return "prose" if _PROSE.fullmatch(text) else "bad", []


def _may_be_cut(lines: LineShapes, grammar: re.Pattern[str]) -> bool:
    """Say whether the last line lacks its end, and might have gone on."""
    last = lines.shapes[lines.shape_of[-1]]
    if last.endswith(b"\n"):
        return False
    kind = _layout(last, grammar)[0]
    if kind == "buffer":  # an offset has no fewer digits than the one before it
        return len(lines) < 2 or lines.shapes[lines.shape_of[-2]].rstrip() != last.rstrip()
    return kind in ("bad", "cpu") or last.endswith(b"0")
