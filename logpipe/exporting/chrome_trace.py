"""Chrome's JSON trace format, written so that Perfetto drops nothing."""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import count, groupby
from typing import TextIO

from logpipe.exporting.timeline import CounterValue, Slice, TimedRun
from logpipe.text import for_terminal

# By its first line, a later export knows that it may replace the file.
HEADER = '{"otherData":{"exporter":"logpipe"},"traceEvents":['
# GStreamer stamps an element's time when it logs it, so the next can seem to start before its end.
_LOGGING_DELAY_NS = 500_000


class TraceWriter:
    """Writes a process for each run, and a thread for each of its tracks."""

    def __init__(self, stream: TextIO) -> None:
        self._write = stream.write
        self._ids = count(1)  # one range for processes and threads, as on Linux
        self._pids: dict[int, int] = {}
        self.slices = self.counter_values = 0

    def write(
        self, runs: Sequence[TimedRun], slices: Iterable[Slice], counters: Iterable[CounterValue]
    ) -> None:
        """Write the whole file. The slices must come track by track, in order of start."""
        self._write(HEADER)
        for run in runs:
            self._add_process(run)
        for (run_id, track), of_track in groupby(slices, lambda each: each[:2]):
            self._add_track(self._pids[run_id], track, of_track)
        for run_id, name, unit, time_ns, value in counters:
            # Perfetto calls a counter by the event's name and the argument's.
            self._write(
                f',\n{{"ph":"C","pid":{self._pids[run_id]},"name":{_text(name)},'
                f'"args":{{"({unit})":{value}}},"ts":{time_ns / 1000}}}'
            )
            self.counter_values += 1
        self._write("\n]}\n")

    def _add_process(self, run: TimedRun) -> None:
        comma = "," if self._pids else ""
        pid = self._pids[run.run_id] = next(self._ids)
        name = run.run if run.status == "ok" else f"{run.run} ({run.status})"
        if run.origin_ms:
            name += f" (0 is {run.origin_ms:.0f} ms in the log)"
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

    def _add_track(self, pid: int, track: str, slices: Iterable[Slice]) -> None:
        """Write the slices that nest on a thread, and the others as async slices."""
        tid = None
        around: list[int] = []  # when the slices that are still open end
        for _, _, is_async, kind, name, op_type, start, duration, depth in slices:
            start, end = max(0, start), start + duration
            head = _head(pid, kind, name, op_type)
            self.slices += 1
            if kind == "element" and around and 0 < around[-1] - start <= _LOGGING_DELAY_NS:
                start, end = around[-1], around[-1] + duration
            while len(around) > depth and around[-1] <= start:
                around.pop()
            if is_async or len(around) != depth:
                for phase, at in (("b", start), ("e", end)):
                    self._write(
                        f'{head}"ph":"{phase}","id2":{{"local":"{self.slices}"}},"ts":{at / 1000}}}'
                    )
                continue
            # A producer's rounding can leave a slice a little past its parent's end.
            end = min(end, around[-1]) if around else end
            around.append(end)
            tid = tid or self._add_thread(pid, track)
            self._write(
                f'{head}"ph":"X","tid":{tid},"ts":{start / 1000},"dur":{(end - start) / 1000}}}'
            )


@lru_cache(maxsize=50_000)
def _head(pid: int, kind: str, name: str, op_type: str | None) -> str:
    args = f'"args":{{"op_type":{_text(op_type)}}},' if op_type else ""
    return f',\n{{"pid":{pid},"cat":{_text(kind)},"name":{_text(name)},{args}'


@lru_cache(maxsize=1_000)
def _text(text: str) -> str:
    """Quote in plain UTF-8: one escaped surrogate pair makes Perfetto refuse the file."""
    return json.dumps(for_terminal(text), ensure_ascii=False)
