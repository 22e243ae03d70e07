"""Parses one chunk of NNShark's `log`, or of a `buffer-*` file."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

import polars as pl

from logpipe.formats.base import Shelf
from logpipe.formats.chunks import Chunk
from logpipe.formats.gstreamer import tracks
from logpipe.formats.gstreamer.tracks import Track
from logpipe.formats.lines import split_lines

# What a line of `log` can change. The first two are written as differences.
RATE, TIME, LEVEL, LIMIT = range(4)
_UNIX_TIME_US = 1e15  # rows from before the start line hold the date; later ones count from it

_INDEX, _DELTA, _COUNT = "[0-9]{1,9}", "-?[0-9]{1,19}", "[0-9]{1,10}"
_CHANGE = rf"p {_INDEX} {_DELTA}|{_INDEX} (?:{_DELTA}|\.) (?:{_COUNT}|\.) (?:{_COUNT}|\.)"
_IS_CHANGE = re.compile(_CHANGE).fullmatch
_IS_CPU = re.compile(r"c(?: -?[0-9]{1,10})+").fullmatch
_BUFFER = r"-?[0-9]{1,10}\.[0-9]{6} -?[0-9]{1,19}"
_IS_BUFFER = re.compile(_BUFFER).fullmatch
_IS_PROSE = re.compile(r"\D{5,}").fullmatch
_TEXT = pl.col("text")


class Key(NamedTuple):
    entry: int  # the index in `log_metadata`
    what: int


@dataclass
class Parsed:
    """Times are ticks in `log`, and sums begin at 0. In a buffer file, they are microseconds."""

    lines: int
    ticks: int = 0
    tracks: dict[Key, Track] = field(default_factory=dict)
    cpu: list[tuple[int, list[int]]] = field(default_factory=list)  # the tick, and each core's load
    bad_lines: list[int] = field(default_factory=list)
    cut: bool = False  # its last line has no end, and was left out

    def leave_out(self, line: int, text: str) -> None:
        if not _IS_PROSE(text):  # a title or a prompt cannot have held a value
            self.bad_lines.append(line)


@dataclass(frozen=True)
class LogParser:
    shelf: Shelf | None = None  # None keeps the samples in lists
    dirty: frozenset[Key] = frozenset()  # their first change in the chunk is left out

    def __call__(self, chunk: Chunk) -> Parsed:
        if self.shelf:
            return self._with_polars(chunk, self.shelf)
        parsed, lines = _plain_lines(chunk)
        changes: dict[tuple[int, int], tuple[list[float], list[float]]]
        changes = defaultdict(lambda: ([], []))
        for line, text in lines:
            if text == "t":
                parsed.ticks += 1
            elif _IS_CHANGE(text):
                first, *cells = text.split()
                entry, start = (cells.pop(0), RATE) if first == "p" else (first, TIME)
                for what, cell in enumerate(cells, start):
                    if cell != ".":
                        ticks, values = changes[int(entry), what]
                        ticks.append(parsed.ticks - 1)
                        values.append(float(cell))
            else:
                _other_line(parsed, line, parsed.ticks - 1, text)
        for key, (ticks, values) in changes.items():
            if key in self.dirty:
                del ticks[0], values[0]
            if values:
                values = list(accumulate(values)) if key[1] < LEVEL else values
                parsed.tracks[Key(*key)] = tracks.from_lists(ticks, values)
        return parsed

    def _with_polars(self, chunk: Chunk, shelf: Shelf) -> Parsed:
        parsed, lines = _regular_lines(chunk, f"t|{_CHANGE}")
        is_tick = pl.col("regular") & (_TEXT == "t")
        lines = lines.with_columns(time=is_tick.cum_sum().cast(pl.Float64) - 1, tick=is_tick)
        parsed.ticks = int(lines["tick"].sum())
        for line, text, tick in lines.filter(~pl.col("regular"))["line", "text", "time"].rows():
            _other_line(parsed, line, int(tick), text)
        cells = _TEXT.str.split_exact(" ", 3).struct.rename_fields(["a", "b", "c", "d"])
        changes = lines.filter("regular", ~pl.col("tick")).select("time", cells.struct.unnest())
        pads, elements = changes.filter(a="p"), changes.filter(pl.col("a") != "p")
        parts = [_changes(pads, "b", "c", RATE)]
        parts += [_changes(elements, "a", cell, what) for what, cell in enumerate("bcd", TIME)]
        key, value = pl.col("key"), pl.col("value")
        samples = pl.concat(parts)
        if self.dirty:
            dirty = [each.entry * 4 + each.what for each in self.dirty]
            samples = samples.filter(~(key.is_in(dirty) & key.is_first_distinct()))
        summed = pl.when(key % 4 < LEVEL).then(value.cum_sum().over("key")).otherwise(value)
        found = tracks.from_frame(samples.with_columns(value=summed), shelf)
        parsed.tracks = {Key(*divmod(key, 4)): track for key, track in found.items()}
        return parsed


@dataclass(frozen=True)
class BufferParser:
    """Gives one track, of each buffer's offset."""

    start_ms: int | None
    shelf: Shelf | None = None  # for the files that are larger than `small_bytes`
    small_bytes: int = 0

    def __call__(self, chunk: Chunk) -> Parsed:
        if self.shelf and chunk.file.size > self.small_bytes:
            return self._with_polars(chunk, self.shelf)
        parsed, lines = _plain_lines(chunk)
        times, offsets = [], []
        for line, text in lines:
            if not _IS_BUFFER(text):
                parsed.leave_out(line, text)
                continue
            seconds, offset = text.split()
            time = float(seconds.replace(".", ""))
            if time > _UNIX_TIME_US:
                if self.start_ms is None:
                    continue
                time -= self.start_ms * 1000
            times.append(time)
            offsets.append(float(offset))
        if times:
            parsed.tracks[Key(0, 0)] = tracks.from_lists(times, offsets)
        return parsed

    def _with_polars(self, chunk: Chunk, shelf: Shelf) -> Parsed:
        parsed, lines = _regular_lines(chunk, _BUFFER)
        for line, text, _ in lines.filter(~pl.col("regular")).iter_rows():
            parsed.leave_out(line, text)
        cells = _TEXT.str.split_exact(" ", 1).struct.rename_fields(["time", "value"])
        time = pl.col("time")
        start_us = pl.lit(self.start_ms, pl.Float64) * 1000
        samples = (
            lines.filter("regular")
            .select(cells.struct.unnest())
            .cast(pl.Float64)
            .with_columns((time * 1e6).round())
            .select(
                key=pl.lit(0, pl.UInt32),
                time=pl.when(time > _UNIX_TIME_US).then(time - start_us).otherwise(time),
                value="value",
            )
            .drop_nulls()
        )
        parsed.tracks = {Key(0, 0): track for track in tracks.from_frame(samples, shelf).values()}
        return parsed


def _plain_lines(chunk: Chunk) -> tuple[Parsed, list[tuple[int, str]]]:
    data = chunk.read()
    parsed = Parsed(data.count(b"\n") + (not data.endswith(b"\n")))
    lines = list(split_lines(data))
    parsed.cut = bool(lines) and not lines[-1].whole
    return parsed, [(line.number, " ".join(line.text.split())) for line in lines if line.whole]


def _regular_lines(chunk: Chunk, pattern: str) -> tuple[Parsed, pl.DataFrame]:
    """The chunk's lines, and whether each is `regular`. Those that are not are tidied first."""
    lines = chunk.lines()
    parsed = Parsed(len(lines))
    regular = _TEXT.str.contains(f"^(?:{pattern})$").alias("regular")
    if not chunk.ends_whole():
        parsed.cut = any(_tidy([lines.row(-1)]))
        lines = lines.head(-1)
    lines = lines.with_columns(regular)
    if not lines["regular"].all():
        odd = _tidy(lines.filter(~pl.col("regular")).drop("regular").iter_rows())
        tidied = pl.DataFrame(odd, lines.drop("regular").schema, orient="row").with_columns(regular)
        lines = lines.filter("regular").merge_sorted(tidied, "line")
    return parsed, lines


def _tidy(lines: Iterable[tuple[int, str]]) -> list[tuple[int, str]]:
    return [
        (number, " ".join(line.text.split()))
        for number, text in lines
        for line in split_lines(text.encode())
    ]


def _other_line(parsed: Parsed, line: int, tick: int, text: str) -> None:
    if _IS_CPU(text):
        parsed.cpu.append((tick, [int(load) for load in text.split()[1:]]))
    else:
        parsed.leave_out(line, text)


def _changes(rows: pl.DataFrame, entry: str, cell: str, what: int) -> pl.DataFrame:
    return rows.filter(pl.col(cell) != ".").select(
        key=pl.col(entry).cast(pl.UInt32) * 4 + what,
        time="time",
        value=pl.col(cell).cast(pl.Float64),
    )
