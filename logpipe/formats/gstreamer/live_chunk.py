"""Parses one chunk of NNShark's `log`, or of a `buffer-*` file.

polars takes a chunk whose every line is as NNShark writes it. Any other goes line by line.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, NamedTuple

import polars as pl

from logpipe.formats.api import SampleSink
from logpipe.formats.common.chunks import Chunk
from logpipe.formats.common.lines import split_lines
from logpipe.formats.gstreamer import tracks
from logpipe.formats.gstreamer.tracks import Track

# What a line of `log` can change. The first two are written as differences.
RATE, TIME, LEVEL, LIMIT = range(4)
_UNIX_TIME_US = 1e15  # rows from before the start line hold the date; later ones count from it

_INDEX, _DELTA, _COUNT = "[0-9]{1,5}", "-?[0-9]{1,19}", "[0-9]{1,10}"
_CHANGE = re.compile(rf"p {_INDEX} {_DELTA}|{_INDEX} (?:{_DELTA}|\.)(?: (?:{_COUNT}|\.)){{2}}")
_CPU = re.compile(f"c(?: -?{_COUNT})+")
_BUFFER = re.compile(rf"-?{_COUNT}\.[0-9]{{6}} {_DELTA}")
_TIDY = re.compile(rb"(?:(?:[-.0-9cpt]++ ?+)++\n)++")
_PROSE = re.compile(r"\D{5,}")

_Columns = tuple[list[float], list[float]]  # times and values


class Key(NamedTuple):
    entry: int  # the index in `log_metadata`
    what: int

    @property
    def number(self) -> int:
        return self.entry * 4 + self.what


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
        if not _PROSE.fullmatch(text):  # a title or a prompt cannot have held a value
            self.bad_lines.append(line)

    def keep_lists(self, columns: Mapping[Key, _Columns], sink: SampleSink | None) -> None:
        filled = {key: pair for key, pair in columns.items() if pair[0]}
        if sink is None:
            self.tracks = {key: tracks.from_lists(*pair) for key, pair in filled.items()}
            return
        schema = {"time": pl.Float64, "value": pl.Float64}
        frames = [
            pl.DataFrame(pair, schema, orient="col").select(_key(key.number), "time", "value")
            for key, pair in filled.items()
        ]
        self.keep_frames(frames, sink)

    def keep_frames(self, frames: list[pl.DataFrame], sink: SampleSink) -> None:
        found = tracks.from_frames(frames, sink)
        self.tracks = {Key(*divmod(number, 4)): track for number, track in found.items()}


@dataclass(frozen=True)
class LogParser:
    sink: SampleSink | None = None  # None keeps the samples in lists
    dirty: frozenset[Key] = frozenset()  # their first change in the chunk is left out

    def __call__(self, chunk: Chunk) -> Parsed:
        data = chunk.read()
        if self.sink and _regular(data, f"t|{_CHANGE.pattern}|{_CPU.pattern} ?"):
            return self._with_polars(data, self.sink)
        parsed, lines = _tidy_lines(data)
        changes: dict[tuple[int, int], _Columns] = defaultdict(lambda: ([], []))
        for line, text in lines:
            if text == "t":
                parsed.ticks += 1
            elif _CHANGE.fullmatch(text):
                first, *cells = text.split()
                entry, start = (cells.pop(0), RATE) if first == "p" else (first, TIME)
                for what, cell in enumerate(cells, start):
                    if cell != ".":
                        ticks, values = changes[int(entry), what]
                        ticks.append(parsed.ticks - 1)
                        values.append(float(cell))
            elif _CPU.fullmatch(text):
                parsed.cpu.append((parsed.ticks - 1, _loads(text)))
            else:
                parsed.leave_out(line, text)
        for key, (ticks, values) in changes.items():
            if key in self.dirty:
                del ticks[0], values[0]
            if key[1] < LEVEL:
                values[:] = accumulate(values)
        parsed.keep_lists({Key(*key): pair for key, pair in changes.items()}, self.sink)
        return parsed

    def _with_polars(self, data: bytes, sink: SampleSink) -> Parsed:
        first, key, value = pl.col("a"), pl.col("key"), pl.col("value")
        lines = _cells(data, {"a": pl.String, **dict.fromkeys("bcd", pl.Float64)}).with_columns(
            time=(first == "t").cum_sum().cast(pl.Float64) - 1,
            entry=first.cast(pl.UInt32, strict=False),
        )
        parsed = Parsed(len(lines), ticks=int(lines["time"][-1]) + 1)
        cpu_lines = re.findall(b"\nc [^\r\n]*", b"\n" + data)
        ticks = lines.filter(a="c")["time"].cast(int)
        parsed.cpu = list(zip(ticks, map(_loads, cpu_lines), strict=True))

        pads, elements = lines.filter(a="p"), lines.drop_nulls("entry")
        frames = [pads.select(_key(pl.col("b") * 4 + RATE), "time", value="c")]
        for what, cell in enumerate("bcd", TIME):
            changes = elements.select(_key(pl.col("entry") * 4 + what), "time", value=cell)
            frames.append(changes.drop_nulls())
        if self.dirty:
            dirty = key.is_in([each.number for each in self.dirty]) & key.is_first_distinct()
            frames = [frame.filter(~dirty) for frame in frames]
        frames[:LEVEL] = (f.with_columns(value.cum_sum().over("key")) for f in frames[:LEVEL])
        parsed.keep_frames(frames, sink)
        return parsed


@dataclass(frozen=True)
class BufferParser:
    """Gives one track, of each buffer's offset."""

    start_ms: int | None
    sink: SampleSink  # for the files that are larger than `small_bytes`
    small_bytes: int

    def __call__(self, chunk: Chunk) -> Parsed:
        data = chunk.read()
        sink = self.sink if chunk.file.size > self.small_bytes else None
        if sink and _regular(data, _BUFFER.pattern):
            return self._with_polars(data)
        parsed, lines = _tidy_lines(data)
        times, offsets = [], []
        for line, text in lines:
            if not _BUFFER.fullmatch(text):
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
        parsed.keep_lists({Key(0, 0): (times, offsets)}, sink)
        return parsed

    def _with_polars(self, data: bytes) -> Parsed:
        rows = _cells(data, {"time": pl.Float64, "value": pl.Float64})
        parsed = Parsed(len(rows))
        time = (pl.col("time") * 1e6).round()
        start = pl.lit(self.start_ms, pl.Float64) * 1000
        since_start = pl.when(time > _UNIX_TIME_US).then(time - start).otherwise(time)
        parsed.keep_frames([rows.select(_key(0), since_start, "value").drop_nulls()], self.sink)
        return parsed


def _regular(data: bytes, line: str) -> bool:
    """One match over the whole chunk costs a third of one for each line."""
    whole = rf"\A(?:(?:{line})\r?\n)+\z"
    return data.isascii() and bool(pl.Series([data]).cast(pl.String).str.contains(whole).item())


def _cells(data: bytes, schema: dict[str, Any]) -> pl.DataFrame:
    header = " ".join(schema).encode() + b"\n"  # the first line sets the number of columns
    return pl.read_csv(
        header + data,
        separator=" ",
        quote_char=None,
        null_values=".",
        schema=schema,
        truncate_ragged_lines=True,
    )


def _tidy_lines(data: bytes) -> tuple[Parsed, list[tuple[int, str]]]:
    parsed = Parsed(data.count(b"\n") + (not data.endswith(b"\n")))
    if _TIDY.fullmatch(data):
        return parsed, list(enumerate(map(str.rstrip, data.decode().splitlines()), 1))
    lines = list(split_lines(data))
    parsed.cut = bool(lines) and not lines[-1].whole
    return parsed, [(line.number, " ".join(line.text.split())) for line in lines if line.whole]


def _loads(line: str | bytes) -> list[int]:
    return [int(load) for load in line.split()[1:]]


def _key(number: int | pl.Expr) -> pl.Expr:
    return (pl.lit(0, pl.UInt32) + number).cast(pl.UInt32).alias("key")
