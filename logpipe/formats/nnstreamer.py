"""The line that NNStreamer's tensor_filter logs for each call, when it has `latency=1`.

Its `Throughput` line is not read: that is calls over time spent in calls, not the frame rate.
"""

import re
from dataclasses import dataclass, field

from logpipe.formats import limits
from logpipe.formats.api import Detect, Format, ParseContext
from logpipe.formats.common.lines import read_lines
from logpipe.formats.common.prefixes import Stream
from logpipe.model.problems import Code
from logpipe.model.runs import Run
from logpipe.model.series import Series

_MARK = "] Invoke took"
_LAUNCH = "Setting pipeline to PAUSED"
_CALL = re.compile(r"\[(.*)\] Invoke took (\d{1,9}(?:[.,]\d{1,9})?) ms$", re.ASCII)
_CLOCK = re.compile(r"(\d\d):(\d\d):(\d\d\.\d{3}): $", re.ASCII)
_START = re.compile(r"(?:^|: )(?=\[)")
_DAY_MS = 86_400_000


@dataclass
class _FilterCalls:
    line: int
    models: dict[str, Series] = field(default_factory=dict)
    first_ms: float | None = None
    last_ms: float = 0.0
    bad_lines: list[int] = field(default_factory=list)
    cut_at: int | None = None

    def add(self, model: str, duration_ms: float, clock: re.Match[str] | None) -> None:
        if model not in self.models:
            self.models[model] = Series("path", model, "latency", "ms", note="tensor_filter")
            limits.NAMES.check(len(self.models))
        self.models[model].add(duration_ms, self._since_first_call(clock) if clock else None)

    def _since_first_call(self, clock: re.Match[str]) -> float:
        hours, minutes, seconds = map(float, clock.groups())
        of_day = round(((hours * 60 + minutes) * 60 + seconds) * 1000)
        self.first_ms = of_day if self.first_ms is None else self.first_ms
        # The clock has no date, so take the step from the call before that is shortest.
        step = (of_day - self.first_ms - self.last_ms + _DAY_MS / 2) % _DAY_MS - _DAY_MS / 2
        self.last_ms += step
        return self.last_ms


def read(context: ParseContext) -> None:
    launches: list[_FilterCalls] = []
    current: dict[Stream, _FilterCalls] = {}
    for line in read_lines(context.files[0]):
        if line.text.startswith(_LAUNCH):
            current.pop(line.stream, None)
        if _MARK not in line.text:
            continue
        if line.stream not in current:
            current[line.stream] = _FilterCalls(line.number)
            launches.append(current[line.stream])
        launch = current[line.stream]
        start = found.end() if (found := _START.search(line.text)) else line.text.find("[")
        if call := _CALL.match(line.text, max(0, start)):
            clock = _CLOCK.search(line.text, max(0, start - 14), start)
            launch.add(call[1], float(call[2].replace(",", ".")), clock)
        elif line.whole:
            launch.bad_lines.append(line.number)
        else:
            launch.cut_at = line.number
    launches = [launch for launch in launches if launch.models]
    traced = [run for run in context.runs if run.source == "gstreamer-text"]
    for launch in launches:
        if len(traced) == len(launches) == 1:
            _fill(traced[0], launch, has_own_clock=False)
        else:
            _fill(context.new_run("nnstreamer", launch.line), launch, has_own_clock=True)


def _fill(run: Run, launch: _FilterCalls, *, has_own_clock: bool) -> None:
    for model, calls in launch.models.items():
        run.add(calls)
        times = [time for time in calls.times_ms if time is not None]
        if len(times) == len(calls.values) and times[-1] > times[0]:
            rate = (len(times) - 1) * 1000 / (times[-1] - times[0])
            note = "calls counted, over the time from the first to the last"
            run.add(Series("model", model, "throughput", "1/s", mean=rate, note=note))
        if has_own_clock and times:
            calls.track = model
        else:  # the time of day cannot be put on the tracer's clock
            calls.times_ms = [None] * len(calls.values)
    if has_own_clock:
        run.duration_ms = launch.last_ms or None
    if launch.bad_lines:
        message = "tensor_filter lines are garbled, and were left out."
        run.note(Code.BAD_LINES, message, line=launch.bad_lines[0], count=len(launch.bad_lines))
    if launch.cut_at:
        run.cut_short("ends inside a tensor_filter line, which was left out.", line=launch.cut_at)


FORMATS = (Format("nnstreamer", 1, Detect(markers=(_MARK.lower(),)), read),)
