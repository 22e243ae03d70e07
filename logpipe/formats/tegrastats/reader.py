"""Lines to runs. A log that tegrastats appended to holds a run for each time it was started."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import groupby
from typing import NamedTuple

from logpipe.formats.api import ParseContext
from logpipe.formats.common.lines import Line, read_lines
from logpipe.formats.common.prefixes import Stream
from logpipe.formats.tegrastats.fields import BOARD_POWER, RAM, Sensor, readings
from logpipe.model.problems import Code, Problem
from logpipe.model.runs import Run
from logpipe.model.series import Series

_SAMPLE = re.compile(r"(?:(\d\d)-(\d\d)-(\d{4}) (\d\d):(\d\d):(\d\d) )?(?=RAM \d+/\d+MB \(lfb )")
_LONGEST_PAUSE = timedelta(minutes=5)


class _StatsLine(NamedTuple):
    line: Line
    start: int  # of its fields
    stamp: datetime | None


def read(context: ParseContext) -> None:
    streams: dict[Stream, list[_StatsLine]] = defaultdict(list)
    for line in read_lines(context.files[0]):
        if found := _SAMPLE.search(line.text):
            streams[line.stream].append(_StatsLine(line, found.end(), _stamp(found)))
    for samples in streams.values():
        for session in _sessions(samples):
            # A cut number looks like a smaller one, unless its unit follows.
            last = session[-1].line
            cut = not last.whole and not last.text.endswith("mW")
            if cut and len(session) == 1:
                message = "the only tegrastats line has no end, and may be cut. It was left out."
                context.note(Problem(Code.CUT_SHORT, message, line=last.number))
                continue
            run = context.new_run("tegrastats", session[0].line.number)
            _fill(run, session[:-1] if cut else session)
            if cut:
                run.note(
                    Code.IGNORED, "the last line has no end, and was left out.", line=last.number
                )


def _stamp(found: re.Match[str]) -> datetime | None:
    if found[1]:
        month, day, year, hour, minute, second = map(int, found.groups())
        with suppress(ValueError):
            return datetime(year, month, day, hour, minute, second)
    return None


def _sessions(samples: list[_StatsLine]) -> Iterator[list[_StatsLine]]:
    start, last = 0, None
    for index, sample in enumerate(samples):
        if last and sample.stamp and not last <= sample.stamp <= last + _LONGEST_PAUSE:
            yield samples[start:index]
            start = index
        last = sample.stamp or last
    yield samples[start:]


def _fill(run: Run, samples: list[_StatsLine]) -> None:
    stamps = [sample.stamp for sample in samples if sample.stamp]
    if stamps:
        run.recorded_at = stamps[0]
        run.duration_ms = (stamps[-1] - stamps[0]).total_seconds() * 1000
    series: dict[Sensor, Series] = {}
    for stamp, same_second in groupby(samples, key=lambda sample: sample.stamp):
        own = list(same_second)
        for index, (line, start, _) in enumerate(own):
            # Stamps are whole seconds, so the lines of one second are spread evenly over it.
            time_ms = (
                1000 * ((stamp - stamps[0]).total_seconds() + index / len(own)) if stamp else None
            )
            if _SAMPLE.search(line.text, start + 1) or "CPU [" not in line.text:
                message = "lines that were cut or run together were left out."
                run.note(Code.BAD_LINES, message, line=line.number)
                continue
            for sensor, value in readings(line.text[start:]):
                if sensor not in series:
                    note = "sampled by tegrastats, at the clock of the moment"
                    series[sensor] = run.add(
                        Series(*sensor, note=note if sensor.unit == "share" else None)
                    )
                series[sensor].add(value, time_ms)
    if BOARD_POWER not in series and any(sensor.unit == "W" for sensor in series):
        message = "these rails are of no known board, and may overlap, so there is no total power."
        run.note(Code.ASSUMED, message)
    counts = [len(series[each].values) for each in (RAM, BOARD_POWER) if each in series]
    if lacking := max(counts, default=0) - min(counts, default=0):
        run.note(Code.BAD_LINES, "lines lack the power rails: they may be wrapped.", count=lacking)
