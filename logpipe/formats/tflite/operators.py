"""A profile's rows as series, with each moment of an inference ranked exactly once."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from logpipe.formats.common.spreadsheet import Numbers
from logpipe.formats.tflite.grammar import INT
from logpipe.formats.tflite.profile_tables import Profile, Row, Section
from logpipe.model.problems import Code
from logpipe.model.runs import Run
from logpipe.model.series import Kind, Series

_NODE = re.compile(rf"\[(.*)\](?::({INT}))?", re.ASCII)
_WHOLE_NAME = re.compile(r"(?:\]|[:/]\d+)$")
_START_UP = {"AllocateTensors", "ModifyGraphWithDelegate"}


class Operator(NamedTuple):
    op_type: str
    name: str
    call_ms: float
    share: float  # of its section; NaN if that took no time at all
    calls: int  # per inference, rounded down

    @property
    def is_kernel(self) -> bool:
        return self.name.startswith("Delegate/")

    @property
    def is_partition(self) -> bool:
        return (
            "delegate" in self.op_type.lower()
            and not self.is_kernel
            and self.op_type not in _START_UP
        )


def add_profile(run: Run, profile: Profile, path: str, *, logcat: bool, dsp_counters: bool) -> bool:
    """Returns whether it has a section that times the inference itself."""
    main = next((each for each in profile.sections if _times_inference(each)), None)
    for section in profile.sections:
        operators = list(_operators(run, section, path))
        total_ms = section.total_ms
        if section is main:
            _check_whole(run, section, operators, logcat)
        if dsp_counters:
            timed = [each for each in operators if not _is_dsp_counter(each, section)]
            if left_out := len(operators) - len(timed):
                message = "rows that hold the Hexagon DSP's counters, not times, were left out."
                run.note(Code.IGNORED, message, line=section.line, count=left_out)
                operators, total_ms = timed, None
        _add_section(run, section, operators, total_ms, section is main)
    if profile.dropped_events_at:
        message = (
            "the profiler's buffer was full, so operators are missing from the profile. The "
            "latency is right. Record again with a higher --max_profiling_buffer_entries."
        )
        run.note(Code.LOST_AT_SOURCE, message, line=profile.dropped_events_at)
    return main is not None


def _is_start_up(section: Section) -> bool:
    if section.phase:
        return section.phase == "init"
    return all(row.op_type in _START_UP for row in (section.rows or section.top_rows).values())


def _times_inference(section: Section) -> bool:
    return not (section.inside_delegate or _is_start_up(section))


def _is_dsp_counter(operator: Operator, section: Section) -> bool:
    """The DSP's operators are named like Supernode_8x8p32to8, and the runtime's like CONV_2D."""
    if section.inside_delegate or operator.is_kernel or operator.op_type in ("INPUT", "OUTPUT"):
        return True
    return not (operator.op_type.isupper() or operator.is_partition or _is_start_up(section))


def _operators(run: Run, section: Section, path: str) -> Iterator[Operator]:
    rows = list((section.rows or section.top_rows).values())
    if rows and not section.rows_ended and not _WHOLE_NAME.search(rows[-1].name[-20:]):
        rows.pop()  # the table was cut inside this name
    if not section.delimiter:
        for _, op_type, name, avg_ms, percent, calls in rows:
            yield Operator(op_type, name, float(avg_ms), float(percent) / 100, int(calls))
        return
    numbers = Numbers(path, ((row.line, cell) for row in rows for cell in _numeric(row)))
    for row in rows:
        ms, share, times = (numbers.read(cell, row.line) for cell in _numeric(row))
        if ms is None or times is None or min(ms, times, share or 0) < 0:
            run.note(Code.BAD_LINES, "a row of the profile has a damaged number.", line=row.line)
        else:
            share = math.nan if share is None else share / 100
            yield Operator(row.op_type, row.name, ms, share, int(times))


def _numeric(row: Row) -> tuple[str, str, str]:
    return row.avg_ms, row.percent, row.calls


def _check_whole(run: Run, section: Section, operators: list[Operator], logcat: bool) -> None:
    if section.row_count is not None and section.row_count != len(operators):
        message = (
            f"the profile lists {len(operators)} of its {section.row_count} operators, "
            "so the layers' shares are of those alone."
        )
        run.cut_short(message, line=section.line)
    elif not (section.rows and section.rows_ended):
        message = (
            f"the profile stops after {len(operators)} of its rows, "
            "so the layers' shares are of those alone."
        )
        if logcat:
            remedy = (
                "Logcat keeps 1023 bytes of a message: record again with "
                "--op_profiling_output_mode=csv and --op_profiling_output_file."
            )
            run.note(Code.LOST_AT_SOURCE, f"{message} {remedy}", line=section.line)
        else:
            run.cut_short(message, line=section.line)
    elif section.total_ms is None and not logcat:
        message = "the profile stops before its total, so times per inference are less exact."
        run.cut_short(message, line=section.line)


def _add_section(
    run: Run, section: Section, operators: list[Operator], total_ms: float | None, is_main: bool
) -> None:
    # In 2018 every count of calls was 0, and the percentages were wrong as well.
    counts_calls = any(operator.calls for operator in operators)
    has_partitions = any(operator.is_partition for operator in operators)
    start_up = _is_start_up(section)
    for index, operator in enumerate(operators):
        per_pass: float | None
        if not counts_calls:
            per_pass = operator.call_ms
        elif total_ms is not None and operator.share <= 1:
            per_pass = operator.share * total_ms
        else:
            per_pass = operator.call_ms * operator.calls if operator.calls else None

        kind: Kind
        if start_up or per_pass is None:
            kind = "overhead"
        elif not is_main or (has_partitions and operator.op_type == "DelegateOpInvoke"):
            kind = "nested"
        else:
            kind = "delegate" if operator.is_partition else "layer"

        name, position = _identity(operator, index, section)
        time = run.add(Series(kind, name, "time", "ms", mean=operator.call_ms, per_pass=per_pass))
        both = [time]
        if operator.calls > 1:
            both.append(run.add(Series(kind, name, "calls", "count").once(operator.calls)))
        for series in both:
            series.op_type, series.position = operator.op_type, position
            series.subgraph, series.phase = section.subgraph, "init" if start_up else None


def _identity(operator: Operator, index: int, section: Section) -> tuple[str, int | None]:
    """A node is named after its outputs. The number after a kernel's name is not a node's."""
    node = _NODE.fullmatch(operator.name)
    if not node:
        return operator.name, None
    position = int(node[2] or index)
    # For a subgraph, the printer looks the outputs up in the main graph.
    named = node[1] not in ("", "Unknown") and not section.subgraph
    return node[1] if named else f"node {position}", position
