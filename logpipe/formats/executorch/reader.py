"""An Inspector table as runs, with each moment of a pass ranked exactly once."""

import re
from collections import Counter

from logpipe.formats.api import ParseContext
from logpipe.formats.executorch.events import EventTable, InspectorEvent, read_event_tables
from logpipe.model.problems import Code, Problem
from logpipe.model.runs import Run
from logpipe.model.series import Kind, Series

_PASS = "Method::execute"
_PARTITION = "DELEGATE_CALL"
_START_UP = ("Program::load_method", "Method::init")  # the first contains the second
_OPERATOR = re.compile(r"native_call_([^.]+)")
_KERNEL_NUMBER = re.compile(r" #\d+$")
_ROUNDING = 1.001


def read(context: ParseContext) -> None:
    tables = list(read_event_tables(context.files[0]))
    for table in tables:
        if table.events:
            _add_runs(context, table)
        else:
            message = (
                "an Inspector table has no row with an average that can be read. "
                "Save it with save_data_to_tsv."
            )
            context.note(Problem(Code.BAD_LINES, message, line=table.line))


def _add_runs(context: ParseContext, table: EventTable) -> None:
    """Add a run for each block, which is one path through the model's branches."""
    blocks = _blocks(table.events) or [[]]
    seen: Counter[str] = Counter()
    for events in blocks:
        run = context.new_run("executorch", events[0].line if seen else table.line)
        run.labels["profiled"] = "true"
        if not seen:
            _add_start_up(run, table)
        name = events[0].block if events else ""
        seen[name] += 1
        if len(blocks) > 1:
            run.labels["block"] = name if seen[name] == 1 else f"{name}-{seen[name]}"
        _EventBlockWriter(run, table.unit).add(events)
        if not events or events[-1].name != _PASS:
            message = (
                f"the table stops before {_PASS}, so the run has no latency. It is an excerpt, "
                "so the layers' shares are of those rows alone."
            )
            run.cut_short(message, line=table.events[-1].line)
        for line in table.bad_lines:
            message = "rows that could not be read were left out, so shares are of the others."
            run.note(Code.BAD_LINES, message, line=line)


def _blocks(events: list[InspectorEvent]) -> list[list[InspectorEvent]]:
    blocks: list[list[InspectorEvent]] = []
    for event in events:
        if event.name in _START_UP or event.name == "OPERATOR_CALL":  # that repeats its operator
            continue
        if not blocks or blocks[-1][-1].name == _PASS or blocks[-1][-1].block != event.block:
            blocks.append([])
        blocks[-1].append(event)
    return blocks


def _add_start_up(run: Run, table: EventTable) -> None:
    times = {event.name: event.figures["avg"] for event in table.events}
    name = next((name for name in _START_UP if name in times), None)
    if name and table.unit == "ms":
        run.add(Series("path", "inference", "init", "ms", note=name).once(times[name]))
    elif table.unit != "ms":
        message = "the table is not in a unit of time, so layers have shares and no times."
        run.note(Code.ASSUMED, message, line=table.line)


class _EventBlockWriter:
    """Adds one block's events to its run."""

    def __init__(self, run: Run, unit: str) -> None:
        self._run = run
        self._unit = unit
        self._position = 0

    def add(self, events: list[InspectorEvent]) -> None:
        kernels: list[InspectorEvent] = []
        for event in events:
            if event.is_kernel:
                kernels.append(event)
            elif event.name == _PARTITION:
                self._add_partition(event, kernels)
                kernels = []
            elif event.name == _PASS:
                self._add_latency(event)
            elif operator := _OPERATOR.match(event.name):
                self._add("layer", event.name, operator[1], event)
            else:  # the application's own, which may contain or lie inside any other
                self._add("overhead", event.name, None, event)
        self._add_unranked(kernels, "kernels have no delegate call after them")
        self._describe_delegation(events)

    def _add_partition(self, call: InspectorEvent, kernels: list[InspectorEvent]) -> None:
        """Rank a call's kernels and the rest of its time, or the call if they do not fit in it."""
        whole, inside = call.figures["avg"], sum(each.figures["avg"] for each in kernels)
        if not kernels or inside > whole * _ROUNDING:
            self._add("delegate", call.name, call.backend or call.name, call)
            self._add_unranked(kernels, "kernels exceed their delegate call")
            return
        for kernel in kernels:
            op_type = _KERNEL_NUMBER.sub("", kernel.name)
            self._add("layer", f"Delegate/{kernel.name}", op_type, kernel)
        rest = self._series("shared", f"rest of {call.name}", call.backend or call.name)
        rest.mean, rest.note = max(0.0, whole - inside), "the call less its kernels"

    def _add_unranked(self, kernels: list[InspectorEvent], reason: str) -> None:
        for position, kernel in enumerate(kernels, self._position):
            series = Series("nested", f"Delegate/{kernel.name}", "printed", "number")
            series.position, series.mean = position, kernel.figures["avg"]
            self._run.add(series)
            message = (
                f"{reason}, so they may be nanoseconds or cycles, and are not ranked. "
                "Give the Inspector a delegate_time_scale_converter."
            )
            self._run.note(Code.BAD_VALUES, message, line=kernel.line)

    def _add_latency(self, event: InspectorEvent) -> None:
        if self._unit == "ms":
            series = Series("path", "inference", "latency", "ms", note="with the first pass")
        else:
            series = Series("path", "inference", "cycles" if self._unit else "ticks", "cycles")
        self._run.add(series)
        for sample in event.samples:
            series.add(sample)
        if not event.samples:
            _fill(series, event)

    def _add(self, kind: Kind, name: str, op_type: str | None, event: InspectorEvent) -> None:
        _fill(self._series(kind, name, op_type), event)

    def _series(self, kind: Kind, name: str, op_type: str | None) -> Series:
        if self._unit == "ms":
            series = Series(kind, name, "time", "ms")
        else:
            series = Series(kind, name, "cycles" if self._unit else "ticks", "cycles")
        series.op_type, series.position = op_type, self._position
        self._position += 1
        return self._run.add(series)

    def _describe_delegation(self, events: list[InspectorEvent]) -> None:
        complete = bool(events) and events[-1].name == _PASS
        on_cpu = any(_OPERATOR.match(event.name) for event in events)
        backends = {event.backend.lower().removesuffix("backend") for event in events} - {""}
        if backends:
            self._run.labels["delegate"] = "+".join(sorted(backends))
        if any(event.name == _PARTITION for event in events):
            self._run.delegation = "partial" if on_cpu else "full" if complete else None
        elif complete and on_cpu and not backends:
            self._run.labels["delegate"] = "cpu"


def _fill(series: Series, event: InspectorEvent) -> None:
    figure = event.figures.get
    series.n = len(event.samples) or None
    series.mean, series.min, series.max = figure("avg"), figure("min"), figure("max")
    series.p50, series.p90 = figure("p50"), figure("p90")
