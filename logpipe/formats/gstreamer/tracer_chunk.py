"""Parses one chunk of a text log into stretches: the events of one process on one clock."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, TypeVar

import polars as pl

from logpipe.formats.base import Shelf
from logpipe.formats.chunks import Chunk
from logpipe.formats.gstreamer import tracer_line, tracer_shapes
from logpipe.formats.gstreamer.events import NUMBERS, PERIODIC, Events, Subject
from logpipe.formats.gstreamer.tracer_line import Record
from logpipe.formats.lines import decode
from logpipe.problems import Code, Refusal

MOST_RESTARTS = 1000
_NO_PID = -1
_END = 2**32 - 1

Clock = TypeVar("Clock", float, pl.Expr)
_Numbered = tuple[int, Record]


@dataclass
class Stretch:
    process: int | None
    line: int
    first_clock: float
    last_clock: float
    events: Events = field(default_factory=Events)


@dataclass
class Parsed:
    lines: int
    stretches: list[Stretch] = field(default_factory=list)
    bad_lines: list[int] = field(default_factory=list)
    markers: set[str] = field(default_factory=set)  # of other formats, seen in other lines


def restarts(before: Clock, now: Clock) -> Any:
    """Whether the clock began again. Threads print out of order, but by far less than this."""
    return (before - now > 1e9) | ((before - now > 1e8) & (now * 2 < before))


def check_restarts(count: int) -> None:
    if count > MOST_RESTARTS:
        raise Refusal(
            Code.AMBIGUOUS,
            f"the clock jumps back over {MOST_RESTARTS:,} times, as when the lines of several "
            "processes are mixed and name no pid. Use `logcat -v threadtime`, or a file for each.",
        )


@dataclass(frozen=True)
class Parser:
    watch: tuple[str, ...]
    shelf: Shelf | None = None  # None keeps the samples in lists

    def __call__(self, chunk: Chunk) -> Parsed:
        if self.shelf:
            return self._with_polars(chunk.lines(), self.shelf)
        lines = chunk.read().decode("utf-8", "replace").removesuffix("\n").split("\n")
        parsed = Parsed(len(lines))
        by_process = defaultdict(list)
        for line, record in self._records(enumerate(lines, 1), parsed):
            by_process[record.process].append((line, record))
        for process, rows in by_process.items():
            clocks = [record.clock for _, record in rows]
            cuts = [at for at, pair in enumerate(pairwise(clocks), 1) if restarts(*pair)]
            for start, stop in pairwise([0, *cuts, len(rows)]):
                stretch = Stretch(process, rows[start][0], clocks[start], clocks[stop - 1])
                _add_plainly(stretch.events, rows[start:stop])
                parsed.stretches.append(stretch)
        return parsed

    def _records(self, lines: Iterable[tuple[int, str]], parsed: Parsed) -> list[_Numbered]:
        records, others = [], []
        for line, text in lines:
            found = tracer_line.parse(text)
            records += [(line, record) for record in found if record]
            if not all(found):
                parsed.bad_lines.append(line)
            if not found:
                others.append(text)
        output = decode("\n".join(others).encode()).lower()
        parsed.markers = {marker for marker in self.watch if marker in output}
        return records

    def _with_polars(self, lines: pl.DataFrame, shelf: Shelf) -> Parsed:
        parsed = Parsed(len(lines))
        regular, others = tracer_shapes.parse(lines)
        of_interest = pl.col("text").str.contains_any(
            [":0:", ";", "\x1b", *self.watch], ascii_case_insensitive=True
        )
        odd = self._records(others.filter(of_interest).iter_rows(), parsed)
        rows = _Rows(regular, odd)
        for stretch, stop in rows.stretches():
            rows.add_to(stretch, stop, shelf)
            parsed.stretches.append(stretch)
        return parsed


class _Rows:
    """A chunk's records: a frame for each kind that comes in bulk, and a list of the rest."""

    def __init__(
        self, regular: Sequence[tuple[pl.DataFrame, dict[int, Record]]], odd: Sequence[_Numbered]
    ) -> None:
        self._subjects: dict[Subject, int] = {}
        self._listed: list[_Numbered] = []
        self._whole = True  # one stretch holds them all
        parts = defaultdict(list)
        for frame, records in regular:
            like, firsts = pl.col("like"), list(records)
            subjects = [self._index(record) for record in records.values()]
            processes = [_pid(record) for record in records.values()]
            parts[records[firsts[0]].subject.record].append(
                frame.select(
                    "line",
                    like.replace_strict(firsts, processes, return_dtype=pl.Int64).alias("process"),
                    like.replace_strict(firsts, subjects, return_dtype=pl.UInt32).alias("subject"),
                    pl.exclude("line", "like"),
                )
            )
        bulk = defaultdict(list)
        for line, record in odd:
            name = record.subject.record
            if NUMBERS.get(name) and name not in PERIODIC:
                numbers = map(float, (record.clock, *record.numbers))
                bulk[name].append((line, _pid(record), self._index(record), *numbers))
            else:
                self._listed.append((line, record))
        for name, rows in bulk.items():
            schema = {"line": pl.UInt32, "process": pl.Int64, "subject": pl.UInt32}
            floats = dict.fromkeys(("clock", *NUMBERS[name]), pl.Float64)
            parts[name].append(pl.DataFrame(rows, {**schema, **floats}, orient="row"))
        self._frames = {
            name: pl.concat(frames).sort("line", maintain_order=True) if name in bulk else frames[0]
            for name, frames in parts.items()
        }

    def stretches(self) -> list[tuple[Stretch, int]]:
        """Each stretch, still empty, and the line before which it stops."""
        columns = {"line": pl.UInt32, "process": pl.Int64, "clock": pl.Float64}
        listed = [(line, _pid(record), float(record.clock)) for line, record in self._listed]
        frames = [frame.select(*columns) for frame in self._frames.values()]
        clock = pl.col("clock")
        back = restarts(clock.shift(), clock).fill_null(False)
        found = (
            pl.concat([*frames, pl.DataFrame(listed, columns, orient="row")])
            .sort("line", maintain_order=True)
            .group_by("process", back.cum_sum().over("process").alias("restarts"))
            .agg(pl.col("line").first(), first=clock.first(), last=clock.last())
            .sort("line")
            .with_columns(stop=pl.col("line").shift(-1, fill_value=_END).over("process"))
        )
        check_restarts(int((found["restarts"] > 0).sum()))
        self._whole = len(found) == 1
        return [
            (Stretch(None if pid == _NO_PID else pid, line, first, last), stop)
            for pid, _, line, first, last, stop in found.iter_rows()
        ]

    def add_to(self, stretch: Stretch, stop: int, shelf: Shelf) -> None:
        frames, listed = self._frames, self._listed
        if not self._whole:
            pid = _NO_PID if stretch.process is None else stretch.process
            inside = pl.col("line").is_between(stretch.line, stop, closed="left")
            frames = {name: frame.filter(inside, process=pid) for name, frame in frames.items()}
            listed = [(n, r) for n, r in listed if _pid(r) == pid and stretch.line <= n < stop]
        _add_plainly(stretch.events, listed)
        stretch.events.add_frames(frames, list(self._subjects), shelf)

    def _index(self, record: Record) -> int:
        return self._subjects.setdefault(record.subject, len(self._subjects))


def _pid(record: Record) -> int:
    return _NO_PID if record.process is None else record.process


def _add_plainly(events: Events, rows: Iterable[_Numbered]) -> None:
    by_subject = defaultdict(list)
    for _, record in rows:
        by_subject[record.subject].append((record.clock, *record.numbers))
    for subject, numbers in by_subject.items():
        times, *columns = zip(*numbers, strict=True)
        events.add(subject, times, dict(zip(NUMBERS.get(subject.record, ()), columns, strict=True)))
