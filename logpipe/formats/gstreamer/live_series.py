"""Turns what was parsed of NNShark's live log into a run's series."""

import numpy as np
from msgspec.structs import replace

from logpipe.formats.gstreamer import cpu, live_index
from logpipe.formats.gstreamer.live_chunk import (
    LEVEL,
    LIMIT,
    RATE,
    TIME,
    Key,
    ParsedLive,
)
from logpipe.formats.gstreamer.live_index import Index
from logpipe.formats.gstreamer.names import sounds_like_queue
from logpipe.formats.gstreamer.records import NS_PER_MS
from logpipe.model.problems import Code
from logpipe.model.runs import Run
from logpipe.model.samples import Samples, SampleSink
from logpipe.model.series import Kind, Series

_TICK_MS = 100.0
_US_PER_MS = 1000.0


class LiveRun:
    def __init__(
        self, run: Run, index: Index, display: ParsedLive, buffers: dict[str, Samples]
    ) -> None:
        self._run = run
        self._display = display
        self._names = index.names
        self._pads = index.pads(
            used_as_element={key.entry for key in display.samples if key.what != RATE},
            used_as_pad={key.entry for key in display.samples if key.what == RATE},
        )
        spelled = {index.names[entry]: pad for entry, pad in self._pads.items()}
        self._buffers = {
            spelled.get(name) or live_index.pad_of(name): samples
            for name, samples in buffers.items()
        }
        self._outputs = {pad.element: samples for pad, samples in self._buffers.items()}
        times_ms = [
            time / _US_PER_MS for t in buffers.values() for time in (t.first_time, t.last_time)
        ]
        self._span_ms = max(times_ms) - min(times_ms) if times_ms else 0.0
        # A tick is a sleep of 100 ms and some work. The buffers' clock tells how much.
        measured = max(times_ms, default=0) / max(1, display.ticks)
        self._tick_ms = measured if _TICK_MS < measured < 1.1 * _TICK_MS else _TICK_MS
        run.duration_ms = max(self._span_ms, (display.ticks - 1) * self._tick_ms) or None

    def fill(self, sink: SampleSink) -> None:
        self._drop_impossible()
        self._add_elements()
        self._add_queues()
        self._add_pads()
        self._add_cpu(sink)

    def _drop_impossible(self) -> None:
        for key, samples in sorted(self._display.samples.items()):
            if key.entry not in self._names:
                message = f"entry {key.entry} is not in log_metadata, so its values were left out."
            elif samples.lowest < 0:
                message = (
                    f"the differences for {self._names[key.entry]} add up to less than 0, so a "
                    "line was lost or its first value was wrong. That series was left out."
                )
            else:
                continue
            self._run.note(Code.BAD_VALUES, message, count=samples.rows)
            del self._display.samples[key]

    def _add_elements(self) -> None:
        def first_output(entry: int) -> tuple[float, int]:
            output = self._outputs.get(self._names[entry])
            return output.first_time if output else 0, entry

        timed = self._of(TIME)
        for position, entry in enumerate(sorted(timed, key=first_output)):
            name, samples, kind = self._names[entry], timed[entry], self._kind(entry)
            note = "the latest buffer's, sampled about ten times a second"
            self._add(Series(kind, name, "time", "ms", position=position, note=note), samples, 1e6)
            if kind == "element" and name in self._outputs and self._span_ms:
                busy_ms = samples.total / samples.rows / NS_PER_MS * self._outputs[name].rows
                basis = "estimate: mean sampled time, times buffers, over the run's span"
                share = min(1.0, busy_ms / self._span_ms)
                self._run.add(Series(kind, name, "utilization", "share", mean=share, note=basis))

    def _add_queues(self) -> None:
        levels, most = self._of(LEVEL), self._of(LIMIT)
        ticks = max(1, self._display.ticks)
        for entry in sorted({*levels, *most}):
            name = self._names[entry]
            # Only changes are logged, so a level counts for as long as it lasted. It starts at 0.
            level = Series("queue", name, "level", "count", mean=0, note="mean over time")
            if samples := levels.get(entry):
                level.mean = _area(samples, until=ticks) / ticks
                self._add(level, samples)
            if entry not in most or not (limit := most[entry].last_value):
                continue
            self._run.add(Series("queue", name, "limit", "count").once(limit))
            basis = "estimate: sampled buffers over their last limit; other limits are not logged"
            fill = Series("queue", name, "utilization", "share", note=basis)
            fill.mean = (level.mean or 0) / limit
            if samples:
                self._add(fill, samples, limit)
            else:
                self._run.add(replace(fill, max=0))

    def _add_pads(self) -> None:
        rates = {self._pads[entry]: samples for entry, samples in self._of(RATE).items()}
        for pad in self._buffers | rates:
            rate = Series("pad", str(pad), "throughput", "1/s", note="mean of the sampled rates")
            if samples := self._buffers.get(pad):
                offsets = Series("pad", str(pad), "buffer_offset", "number", note="-1 is unset")
                self._run.add(offsets).samples = samples.scaled(per_ms=_US_PER_MS)
                if samples.span > 0:  # better than the sampled rate, which stays up in a stall
                    rate.mean = (samples.rows - 1) * 1e6 / samples.span
                    rate.note = "buffers counted, over the time from the first to the last"
            if pad in rates:
                self._add(rate, rates[pad], 100)
            elif rate.mean is not None:
                self._run.add(rate)

    def _add_cpu(self, sink: SampleSink) -> None:
        lines = self._display.cpu
        if lines and not any(lines[0][1]):  # a placeholder, from before the first measurement
            lines = lines[1:]
        for core in range(max((len(loads) for _, loads in lines), default=0)):
            ticks, own = np.array([(tick, loads[core]) for tick, loads in lines if loads[core:]]).T
            cpu.add_core(self._run, sink, str(core), ticks * self._tick_ms, own / 10)

    def _kind(self, entry: int) -> Kind:
        if {Key(entry, LEVEL), Key(entry, LIMIT)} & self._display.samples.keys():
            return "queue"
        if not sounds_like_queue(name := self._names[entry]):
            return "element"
        self._run.note(
            Code.ASSUMED, f"{name} is taken for a queue by its name, so it is not ranked."
        )
        return "queue"

    def _of(self, what: int) -> dict[int, Samples]:
        return {
            key.entry: t for key, t in sorted(self._display.samples.items()) if key.what == what
        }

    def _add(self, series: Series, samples: Samples, per_unit: float = 1.0) -> None:
        self._run.add(series).samples = samples.scaled(per_unit, per_ms=1 / self._tick_ms)


def _area(levels: Samples, until: float) -> float:
    """Add up each value times how long it lasted."""
    area = time = value = 0.0
    for times, values in levels:
        area += value * (times[0] - time) + float((values[:-1] * np.diff(times)).sum())
        time, value = float(times[-1]), float(values[-1])
    return float(area + value * (until - time))
