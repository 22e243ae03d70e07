"""Parses one chunk of a text log into segments: the records of one process on one clock."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from msgspec import Struct

from logpipe.formats.common.byte_tables import Indexes, expand, group_indexes, sort_by_code
from logpipe.formats.common.chunks import Chunk
from logpipe.formats.common.line_shapes import LineShapes
from logpipe.formats.common.lines import decode
from logpipe.formats.common.prefixes import UNNAMED, Stream, split_prefix
from logpipe.formats.gstreamer import records, tracer_line
from logpipe.formats.gstreamer.records import LONGEST_NS, RECORDS, Subject, Trace
from logpipe.formats.gstreamer.tracer_line import LineLayout
from logpipe.model.problems import Code, InputRejected
from logpipe.model.samples import Floats, SampleSink

MOST_RESTARTS = 1000
BLOCK_BYTES = 4 << 20  # parsed at once
_UNSET_CLOCK = (99 * 3600 + 99 * 60 + 100) * 1e9 - 1  # 99:99:99.999999999
_decode_name = lru_cache(maxsize=1024)(decode)


class Process(Struct, frozen=True):
    source: Stream  # what the line's prefix names
    pid: int | None
    has_header: bool


@dataclass
class ClockSegment:
    process: Process
    line: int
    first_clock: float
    last_clock: float
    trace: Trace


@dataclass
class ParsedText:
    lines: int = 0
    segments: list[ClockSegment] = field(default_factory=list)
    bad_lines: list[int] = field(default_factory=list)
    own_ranges: list[tuple[int, int]] = field(default_factory=list)  # with only debug lines


def restarts(before: Any, now: Any) -> Any:
    """Say whether the clock began again. Threads print out of order, but by far less than this."""
    return (before - now > 1e9) | ((before - now > 1e8) & (now * 2 < before))


def check_restarts(count: int) -> None:
    if count > MOST_RESTARTS:
        raise InputRejected(
            Code.AMBIGUOUS,
            f"the clock jumps back over {MOST_RESTARTS:,} times, as when the lines of several "
            "processes are mixed and name no pid. Use `logcat -v threadtime`, or a file for each.",
        )


def parse_chunk(chunk: Chunk, sink: SampleSink) -> ParsedText:
    table = _RecordTable()
    for block in chunk.blocks(BLOCK_BYTES):
        lines = LineShapes(block.read().replace(b"\0", b""))
        table.add(lines)
        if all(map(tracer_line.is_debug_line, lines.shapes)):
            table.parsed.own_ranges.append((block.start, block.stop))
    table.parsed.segments += table.segments(sink)
    table.parsed.bad_lines.sort()
    return table.parsed


class _RecordTable:
    """A row for each record of a chunk, gathered a block at a time."""

    def __init__(self) -> None:
        self.parsed = ParsedText()
        self._processes: dict[Process, int] = {}
        self._plainer: dict[Process, Process] = {}  # each without an unfamiliar part of its prefix
        self._subjects: dict[Subject, int] = {}
        self._known: dict[Hashable, list[tuple[int, int, int]]] = {}
        self._rows: list[Indexes] = []  # line, process, subject, thread, place of the first number
        self._numbers: list[Floats] = []

    def add(self, lines: LineShapes) -> None:
        layouts = [tracer_line.parse(shape) for shape in lines.shapes]
        group_of, examples = lines.split([layout.mask for layout in layouts])
        groups = [layouts[shape] for shape in lines.shape_of[examples].tolist()]
        owners, numbers = [], []
        for layout, text in zip(groups, lines.texts(examples), strict=True):
            if layout.records:
                owners += self._owners(text, layout)
                numbers += [record.numbers for record in layout.records]

        line, record_of, _ = expand(group_of, [len(layout.records) for layout in groups])
        values, firsts = lines.numbers(line, record_of, numbers)
        values[values == _UNSET_CLOCK] = math.inf
        damaged = np.array([layout.damaged for layout in groups], bool)[group_of]
        timeless = values[firsts] >= LONGEST_NS
        damaged[line[timeless]] = True
        first_line = self.parsed.lines + 1
        self.parsed.bad_lines += (np.flatnonzero(damaged) + first_line).tolist()
        self.parsed.lines += len(lines)
        if len(line):
            firsts += sum(map(len, self._numbers))
            rows = np.vstack([line + first_line, np.array(owners).T.take(record_of, 1), firsts])
            self._rows.append(rows[:, ~timeless] if timeless.any() else rows)
            self._numbers.append(values)

    def segments(self, sink: SampleSink) -> Iterator[ClockSegment]:
        if not self._rows:
            return
        line, process_of, subject_of, thread, first = np.concatenate(self._rows, axis=1)
        values = np.concatenate(self._numbers)
        processes, subjects = list(self._processes), list(self._subjects)
        # If a process also writes without some text, that is its own output and no prefix.
        merged = [self._processes.get(self._plainer[each], n) for n, each in enumerate(processes)]
        process_of = np.take(merged, process_of)

        def columns(rows: Indexes) -> Iterator[records.Columns]:
            order, parts = sort_by_code(subject_of.take(rows))
            rows = rows.take(order)
            places, threads = first.take(rows), thread.take(rows).astype(np.float64)
            times = values.take(places)
            for code, own in parts:
                subject, at = subjects[code], places[own]
                numbers = {"thread": threads[own]} if threads.item(own.start) else {}
                if fields := RECORDS.get(subject.record):
                    for n, name in enumerate(fields.numbers, 1):
                        numbers[name] = values[n:].take(at)
                yield subject, times[own], numbers

        for code, rows in group_indexes(process_of):
            clock = values[first[rows]]
            timed = np.flatnonzero(~np.isnan(clock))
            cuts = timed[1:][restarts(clock[timed[:-1]], clock[timed[1:]])].tolist()
            check_restarts(len(cuts))
            for start, stop in pairwise([0, *cuts, len(rows)]):
                trace = records.build_trace(columns(rows[start:stop]), clock[start:stop], sink)
                ends = clock.item(start), clock.item(stop - 1)
                yield ClockSegment(processes[code], line.item(rows[start]), *ends, trace)

    def _owners(self, text: bytes, layout: LineLayout) -> list[tuple[int, int, int]]:
        """Number the process and the subject of each record of a line, and read its thread."""
        identity = layout.signature, layout.named(text)
        if (owners := self._known.get(identity)) is None:
            owners = self._known[identity] = []
            source = tracer_line.source_of(text[layout.prefix])
            well_known = (
                source if source is UNNAMED else split_prefix(decode(text[layout.prefix]))[1]
            )
            for record in layout.records:
                pid = int(decode(text[record.pid])) if record.pid.stop else None
                process = Process(source, pid, record.has_header)
                self._plainer[process] = Process(well_known, pid, record.has_header)
                key = tuple([(name, _decode_name(text[span])) for name, span in record.key])
                subject = Subject(record.kind or decode(text[record.name]), key)
                owners.append(
                    (
                        self._processes.setdefault(process, len(self._processes)),
                        self._subjects.setdefault(subject, len(self._subjects)),
                        _address(text[record.thread]),
                    )
                )
        return owners


@lru_cache(maxsize=256)
def _address(thread: bytes) -> int:
    """Read a pointer without the tag that Android puts in its top byte. 0 is unknown."""
    try:
        return int(decode(thread), 16) % 2**53
    except ValueError:
        return 0
