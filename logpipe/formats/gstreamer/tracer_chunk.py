"""Parses one chunk of a text log into stretches: the events of one process on one clock."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, TypeVar

import polars as pl

from logpipe.formats.api import SampleSink
from logpipe.formats.common.chunks import Chunk
from logpipe.formats.common.lines import decode
from logpipe.formats.gstreamer import tracer_line, tracer_shapes
from logpipe.formats.gstreamer.events import NUMBERS, Events, Subject
from logpipe.formats.gstreamer.tracer_line import Record
from logpipe.model.problems import Code, InputRejected

MOST_RESTARTS = 1000
_FEW_LINES = 2000
_COLUMNS = {"line": pl.UInt32, "subject": pl.UInt32, "clock": pl.Float64}

Clock = TypeVar("Clock", float, pl.Series)
_Numbered = tuple[int, Record]


@dataclass
class ClockSegment:
    process: int | None
    line: int
    first_clock: float
    last_clock: float
    events: Events = field(default_factory=Events)


@dataclass
class Parsed:
    lines: int
    stretches: list[ClockSegment] = field(default_factory=list)
    bad_lines: list[int] = field(default_factory=list)
    markers: set[str] = field(default_factory=set)  # of other formats, seen in other lines


def restarts(before: Clock, now: Clock) -> Any:
    """Whether the clock began again. Threads print out of order, but by far less than this."""
    return (before - now > 1e9) | ((before - now > 1e8) & (now * 2 < before))


def check_restarts(count: int) -> None:
    if count > MOST_RESTARTS:
        raise InputRejected(
            Code.AMBIGUOUS,
            f"the clock jumps back over {MOST_RESTARTS:,} times, as when the lines of several "
            "processes are mixed and name no pid. Use `logcat -v threadtime`, or a file for each.",
        )


@dataclass(frozen=True)
class Parser:
    watch: tuple[str, ...]
    sink: SampleSink | None = None  # None keeps the samples in lists

    def __call__(self, chunk: Chunk) -> Parsed:
        if self.sink:
            return self._with_polars(chunk.lines(), self.sink)
        lines = chunk.read().decode("utf-8", "replace").removesuffix("\n").split("\n")
        parsed = Parsed(len(lines))
        by_process = defaultdict(list)
        for line, record in self._records(enumerate(lines, 1), parsed):
            by_process[record.process].append((line, record))
        for process, rows in by_process.items():
            clocks = [record.clock for _, record in rows]
            cuts = [at for at, pair in enumerate(pairwise(clocks), 1) if restarts(*pair)]
            for start, stop in pairwise([0, *cuts, len(rows)]):
                stretch = ClockSegment(process, rows[start][0], clocks[start], clocks[stop - 1])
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

    def _with_polars(self, lines: pl.DataFrame, sink: SampleSink) -> Parsed:
        parsed = Parsed(len(lines))
        regular, others = tracer_shapes.parse(lines)
        if len(others) > _FEW_LINES:  # other debug categories can be most of a log
            signs = [":0:", ";", "\x1b", *self.watch]
            others = others.filter(
                pl.col("text").str.contains_any(signs, ascii_case_insensitive=True)
            )
        odd = self._records(others.iter_rows(), parsed)
        parsed.stretches += _Rows(regular, odd).stretches(sink)
        return parsed


class _Rows:
    """A chunk's records: a frame for each set of numbers that comes in bulk, and a list."""

    def __init__(self, regular: Sequence[tracer_shapes.Regular], odd: Sequence[_Numbered]) -> None:
        self._owners: dict[tuple[int | None, Subject], int] = {}
        self._listed: list[_Numbered] = []
        parts = defaultdict(list)
        for frame, records in regular:
            owners = [self._owner(record) for record in records.values()]
            owner = frame["like"].replace_strict(list(records), owners, return_dtype=pl.UInt32)
            frame = frame.with_columns(like=owner).rename({"like": "subject"})
            parts[tuple(frame.columns[3:])].append(frame)
        bulk = defaultdict(list)
        for line, record in odd:
            if (numbers := NUMBERS.get(record.subject.record)) and numbers != NUMBERS["cpuusage"]:
                floats = map(float, (record.clock, *record.numbers))
                bulk[numbers].append((line, self._owner(record), *floats))
            else:
                self._listed.append((line, record))
        for numbers, rows in bulk.items():
            schema = _COLUMNS | dict.fromkeys(numbers, pl.Float64)
            parts[numbers].append(pl.DataFrame(rows, schema, orient="row"))
        self._frames = [
            pl.concat(frames).sort("line", maintain_order=True) if len(frames) > 1 else frames[0]
            for frames in parts.values()
        ]

    def stretches(self, sink: SampleSink) -> Iterator[ClockSegment]:
        listed = [(line, self._owner(record), float(record.clock)) for line, record in self._listed]
        subjects = [subject for _, subject in self._owners]
        by_process = defaultdict(list)
        for (process, _), owner in self._owners.items():
            by_process[process].append(owner)
        frames = [*self._frames, pl.DataFrame(listed, _COLUMNS, orient="row")]
        for process, owners in by_process.items():
            own = frames
            if len(by_process) > 1:
                own = [frame.filter(pl.col("subject").is_in(owners)) for frame in frames]
            clocks = pl.concat(frame["line", "clock"] for frame in own)
            lines, times = clocks.sort("line", maintain_order=True)
            cuts = restarts(times.shift(), times).arg_true().to_list()
            check_restarts(len(cuts))
            for start, stop in pairwise([0, *cuts, len(lines)]):
                first, last = lines[start], lines[stop - 1]
                stretch = ClockSegment(process, first, times[start], times[stop - 1])
                inside = pl.col("line").is_between(first, last)
                parts = (frame.filter(inside) if cuts else frame for frame in own[:-1])
                stretch.events.add_frames((part.drop("line") for part in parts), subjects, sink)
                _add_plainly(
                    stretch.events,
                    (
                        (n, r)
                        for n, r in self._listed
                        if r.process == process and first <= n <= last
                    ),
                )
                yield stretch

    def _owner(self, record: Record) -> int:
        return self._owners.setdefault((record.process, record.subject), len(self._owners))


def _add_plainly(events: Events, rows: Iterable[_Numbered]) -> None:
    by_subject = defaultdict(list)
    for _, record in rows:
        by_subject[record.subject].append((record.clock, *record.numbers))
    for subject, numbers in by_subject.items():
        times, *columns = zip(*numbers, strict=True)
        events.add(subject, times, dict(zip(NUMBERS.get(subject.record, ()), columns, strict=True)))
