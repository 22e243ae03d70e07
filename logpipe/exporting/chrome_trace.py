"""Chrome's JSON trace format, written so that Perfetto drops nothing."""

import json
from collections.abc import Iterable, Sequence
from heapq import heappop, heappush
from itertools import count, groupby
from typing import TextIO

from logpipe.exporting.timeline import Event, TimedSeries
from logpipe.text import for_terminal

# By its first line, a later export knows that it may replace the file.
HEADER = '{"otherData":{"exporter":"logpipe"},"traceEvents":['


class Lanes:
    """Gives each slice the first lane that is free. Slices must come in order of start."""

    def __init__(self) -> None:
        self._busy: list[tuple[int, int]] = []  # until when, and which lane
        self._free: list[int] = []

    def take(self, start: int, end: int) -> int:
        while self._busy and self._busy[0][0] <= start:
            heappush(self._free, heappop(self._busy)[1])
        lane = heappop(self._free) if self._free else len(self._busy)
        heappush(self._busy, (end, lane))
        return lane


class Trace:
    """A process per run, a thread per lane of each track, and a counter per other series."""

    def __init__(self, stream: TextIO, series: Sequence[TimedSeries]) -> None:
        self._write = stream.write
        self._series = series
        self._ids = count(1)  # one range for processes and threads, as on Linux
        self._pids: dict[str, int] = {}
        self.slices = self.counter_values = 0

    def write(self, events: Iterable[Event]) -> None:
        """Write the whole file. The events must come track by track, in order of start."""
        self._write(HEADER)
        for each in self._series:
            if each.run not in self._pids and each.role in ("slice", "counter"):
                self._add_process(each)
        tracks = [(each.run, each.role, each.track) for each in self._series]
        heads = [self._head(each) if each.run in self._pids else "" for each in self._series]
        for (run, role, track), of_track in groupby(events, lambda event: tracks[event[0]]):
            if role == "slice":
                self._add_slices(self._pids[run], track, heads, of_track)
            else:
                self._add_counters(heads, of_track)
        self._write("\n]}\n")

    def _add_process(self, series: TimedSeries) -> None:
        comma = "," if self._pids else ""
        pid = self._pids[series.run] = next(self._ids)
        name = series.run if series.status == "ok" else f"{series.run} ({series.status})"
        if series.origin_ms:
            name += f" (0 is {series.origin_ms:.0f} ms in the log)"
        self._write(
            f'{comma}\n{{"ph":"M","pid":{pid},"name":"process_name",'
            f'"args":{{"name":{_text(name)}}}}}'
        )

    def _add_thread(self, pid: int, name: str) -> int:
        tid = next(self._ids)
        self._write(
            f',\n{{"ph":"M","pid":{pid},"tid":{tid},"name":"thread_name",'
            f'"args":{{"name":{_text(name)}}}}}'
        )
        return tid

    def _add_slices(self, pid: int, track: str, heads: list[str], events: Iterable[Event]) -> None:
        lanes = Lanes()
        tids: list[int] = []
        for series, start, end, _ in events:
            lane = lanes.take(start, end)
            if lane == len(tids):
                tids.append(self._add_thread(pid, f"{track} (lane {lane + 1})" if lane else track))
            self._write(
                f'{heads[series]}{tids[lane]},"ts":{start / 1000},"dur":{(end - start) / 1000}}}'
            )
            self.slices += 1

    def _add_counters(self, heads: list[str], events: Iterable[Event]) -> None:
        for series, start, _, value in events:
            self._write(f'{heads[series]}{value}}},"ts":{start / 1000}}}')
            self.counter_values += 1

    def _head(self, series: TimedSeries) -> str:
        """The text that all events of a series begin with."""
        pid, name = self._pids[series.run], series.name
        if series.has_namesake and series.position is not None:
            name += f" #{series.position}"
        if series.phase and series.kind != "shared":  # whose name says what it mixes
            name += f" ({series.phase})"
        if series.role == "slice":
            args = f'"args":{{"op_type":{_text(series.op_type)}}},' if series.op_type else ""
            return (
                f',\n{{"ph":"X","pid":{pid},"cat":{_text(series.kind)},"name":{_text(name)},'
                f'{args}"tid":'
            )
        # Perfetto calls a counter by the event's name and the argument's.
        name = _text(f"{series.kind} {name} {series.metric}")
        return f',\n{{"ph":"C","pid":{pid},"name":{name},"args":{{"({series.unit})":'


def _text(text: str) -> str:
    """A JSON string in plain UTF-8: one escaped surrogate pair makes Perfetto refuse the file."""
    return json.dumps(for_terminal(text), ensure_ascii=False)
