"""NNShark's live log: a display that was sampled ten times a second, and a row per buffer."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

import numpy as np

from logpipe.formats import limits
from logpipe.formats.api import File, ParseContext
from logpipe.formats.common.chunks import line_chunks
from logpipe.formats.gstreamer import cpu, live_index
from logpipe.formats.gstreamer.live_chunk import (
    LEVEL,
    LIMIT,
    RATE,
    TIME,
    Key,
    ParsedLive,
    parse_buffers,
    parse_log,
)
from logpipe.formats.gstreamer.live_index import Index
from logpipe.formats.gstreamer.names import sounds_like_queue
from logpipe.formats.gstreamer.records import NS_PER_MS
from logpipe.model.problems import Code
from logpipe.model.runs import Run
from logpipe.model.samples import Samples, extend_each
from logpipe.model.series import Kind, Series

BUFFER_PREFIX = "buffer-"
_TICK_MS = 100.0
_US_PER_MS = 1000.0
_LARGEST_FIRST = 6e11  # ten minutes in ns; a first change past that is not a measurement


def read(context: ParseContext, names: File, log: File | None, buffer_files: Sequence[File]) -> Run:
    index = live_index.read(names)
    run = context.new_run("nnshark")
    if index.start_ms is None:
        message = "lacks its last line, the start time, so it is cut and names may be missing."
        run.cut_short(message, path=names.path)
    else:
        run.recorded_at = datetime(1970, 1, 1) + timedelta(milliseconds=index.start_ms)
    if log is None:
        message = "has no file `log` beside it, so only buffer rates are known."
        run.note(Code.MISSING_FILE, message, path=names.path)
    elif not log.size:
        message = "is empty, so the run ended before the first tick or the copy failed."
        run.cut_short(message, code=Code.EMPTY_TRACE, path=log.path)
    display = _read_log(context, run, log, index) if log else ParsedLive()
    buffers = _read_buffers(context, run, buffer_files, index)
    _LiveRun(run, index, display, buffers).fill()
    return run


def _read_log(context: ParseContext, run: Run, file: File, index: Index) -> ParsedLive:
    parser = partial(parse_log, sink=context.sink)
    chunks = list(line_chunks(file, context.chunk_bytes))
    whole = ParsedLive()
    seen: set[Key] = set()
    for chunk, part in zip(chunks, context.map(parser, chunks), strict=True):
        # NNShark takes each first difference from memory that it never initialised.
        dirty = frozenset(
            key
            for key, samples in part.samples.items()
            if key.what < LEVEL
            and key not in seen
            and not 0 <= samples.first_value < _LARGEST_FIRST
        )
        seen.update(part.samples)
        limits.NAMES.check(len(seen), file.path)
        if dirty:
            _note_dirty(run, file, index, {key: part.samples[key] for key in dirty}, whole.ticks)
            part = parser(chunk, dirty=dirty)
        for key, samples in part.samples.items():
            summed = key.what < LEVEL and key in whole.samples
            before = whole.samples[key].last_value if summed else 0
            part.samples[key] = samples.shifted(whole.ticks, before)
        _append(whole, part)
    hint = " If one held a difference, that element's later values are all off by it."
    _note_damage(run, file, whole, hint)
    return whole


def _read_buffers(
    context: ParseContext, run: Run, files: Sequence[File], index: Index
) -> dict[str, Samples]:
    """Read the samples of each pad, by the pad's spelling in `log_metadata`."""
    parser = partial(parse_buffers, sink=context.sink, start_ms=index.start_ms)
    chunks = [c for file in files for c in line_chunks(file, context.chunk_bytes)]
    wholes = {file: ParsedLive() for file in files}
    for chunk, part in zip(chunks, context.map(parser, chunks), strict=True):
        _append(wholes[chunk.file], part)
    found = {}
    for file, whole in wholes.items():
        _note_damage(run, file, whole)
        for samples in whole.samples.values():
            found[file.name.removeprefix(BUFFER_PREFIX)] = samples
    return found


def _append(whole: ParsedLive, part: ParsedLive) -> None:
    extend_each(whole.samples, part.samples)
    whole.cpu += [(whole.ticks + tick, loads) for tick, loads in part.cpu]
    whole.bad_lines += [whole.lines + line for line in part.bad_lines]
    whole.lines += part.lines
    whole.ticks += part.ticks
    whole.cut = part.cut


def _note_damage(run: Run, file: File, whole: ParsedLive, hint: str = "") -> None:
    if whole.cut:
        message = "its last line has no end, so it may be cut and was left out."
        run.cut_short(message, path=file.path, line=whole.lines)
    if bad := whole.bad_lines:
        message = f"lines that NNShark does not write were left out.{hint}"
        run.note(Code.BAD_LINES, message, path=file.path, line=bad[0], count=len(bad))


def _note_dirty(run: Run, file: File, index: Index, dirty: dict[Key, Samples], ticks: int) -> None:
    for key, samples in sorted(dirty.items()):
        name = index.names.get(key.entry, f"entry {key.entry}")
        outcome = (
            "Nothing had been measured yet, so the rest should be exact."
            if ticks + samples.first_time <= 0
            else "It may have held a measurement too, and then the whole series is off by that."
        )
        message = f"the first value of {name} is leftover memory, and was left out. {outcome}"
        run.note(Code.DIRTY_BASELINE, message, path=file.path)


class _LiveRun:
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

    def fill(self) -> None:
        self._drop_impossible()
        self._add_elements()
        self._add_queues()
        self._add_pads()
        self._add_cpu()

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

    def _add_cpu(self) -> None:
        lines = self._display.cpu
        if lines and not any(lines[0][1]):  # a placeholder, from before the first measurement
            lines = lines[1:]
        for core in range(max((len(loads) for _, loads in lines), default=0)):
            own = [(tick, loads[core]) for tick, loads in lines if core < len(loads)]
            times_ms = [tick * self._tick_ms for tick, _ in own]
            cpu.add_core(self._run, str(core), times_ms, [load / 10 for _, load in own])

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
