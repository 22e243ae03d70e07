"""A profile's rows as series, with each moment of an inference ranked exactly once."""

import math
import re
from collections.abc import Iterator

from logpipe.formats.common.spreadsheet import Numbers
from logpipe.formats.tflite import litert_profile
from logpipe.formats.tflite.benchmark import Benchmark
from logpipe.formats.tflite.grammar import INT
from logpipe.formats.tflite.profile_tables import GraphSection, OperatorProfile
from logpipe.formats.tflite.rows import START_UP, PrintedRow, ProfileRow
from logpipe.model.problems import Code
from logpipe.model.runs import Run
from logpipe.model.series import Kind, Series

# A small printf writes `ld` for the `%ld` that it does not know.
_NODE = re.compile(rf"\[(.*)\](?::(?:({INT})|[lz]{{0,2}}[du]))?", re.ASCII)
_WHOLE_NAME = re.compile(r"(?:\]|[:/](?:\d+|ld))$")
_EXCERPT = "It is an excerpt, so the layers' shares are of those rows alone."


def main_section(profile: OperatorProfile, signature: str | None) -> GraphSection | None:
    """Find the section that times the inference. It is a subgraph's if a later signature ran."""
    timed = [each for each in profile.sections if not (each.inside_delegate or _is_start_up(each))]
    filled = [each for each in timed if each.listed]
    if filled and filled[0].subgraph and (timed[0].row_count == 0 or signature):
        # A loop's body lies inside its caller, so the outermost graph takes longest.
        return max(filled, key=lambda each: (each.name == signature, each.total_ms or 0))
    return next(iter(timed), None)


def add_profile(
    run: Run, profile: OperatorProfile, benchmark: Benchmark, path: str, *, logcat: bool
) -> bool:
    """Add the profile's series. Return whether it has a section that times the inference."""
    main = main_section(profile, benchmark.parameters.get("signature to run"))
    for section in profile.sections:
        operators = list(_operators(run, section, path))
        total_ms = section.total_ms
        if section is main:
            _check_whole(run, section, operators, logcat)
        if benchmark.parameters.get("hexagon profiling") == "1":
            timed = [each for each in operators if not _is_dsp_counter(each, section)]
            if left_out := len(operators) - len(timed):
                message = "rows that hold the Hexagon DSP's counters, not times, were left out."
                run.note(Code.IGNORED, message, line=section.line, count=left_out)
                operators, total_ms = timed, None
        passes = 1
        if section.is_litert:
            passes = litert_profile.count_passes(_per_node(section, operators), benchmark.passes)
            operators = litert_profile.per_pass(operators, passes)
            total_ms = total_ms and total_ms / passes
        elif section.by_type_only:  # its averages are per pass already
            operators = [each._replace(calls=1) for each in operators if each.calls]
        warmed_passes = passes if passes == benchmark.passes else 1
        _add_section(run, section, operators, total_ms, section is main, warmed_passes)
    if profile.dropped_events_at:
        message = (
            "the profiler's buffer was full, so operators are missing from the profile. The "
            "latency is right. Record again with a higher --max_profiling_buffer_entries."
        )
        run.note(Code.LOST_AT_SOURCE, message, line=profile.dropped_events_at)
    return main is not None


def _per_node(section: GraphSection, operators: list[ProfileRow]) -> list[ProfileRow]:
    """Divide the calls of each row of a summary by node type among its nodes."""
    nodes = section.nodes_of_type
    return [each._replace(calls=each.calls // (nodes.get(each.op_type) or 1)) for each in operators]


def _is_start_up(section: GraphSection) -> bool:
    if section.phase:
        return section.phase == "init"
    return all(row.op_type in START_UP for row in section.listed)


def _is_dsp_counter(operator: ProfileRow, section: GraphSection) -> bool:
    """Go by spelling: the DSP's are like Supernode_8x8p32to8, and the runtime's like CONV_2D."""
    if section.inside_delegate or operator.is_kernel or operator.op_type in ("INPUT", "OUTPUT"):
        return True
    return not (operator.op_type.isupper() or operator.is_partition or _is_start_up(section))


def _operators(run: Run, section: GraphSection, path: str) -> Iterator[ProfileRow]:
    rows = section.listed
    if rows and not section.rows_ended and not _WHOLE_NAME.search(rows[-1].name[-20:]):
        rows.pop()  # the table was cut inside this name
    for row in rows:
        if row.name[0] == "[" and "]" not in row.name:
            message = "layer names are cut, as when a terminal wraps the table. Save it to a file."
            run.note(Code.BAD_LINES, message, line=row.line)
    if not section.delimiter:
        for _, op_type, name, avg_ms, percent, calls, first in rows:
            share = float(percent) / 100
            first_ms = float(first) if first else None
            yield ProfileRow(op_type, name, float(avg_ms), share, int(calls), first_ms)
        return
    numbers = Numbers(path, ((row.line, cell) for row in rows for cell in _numeric(row)))
    for row in rows:
        ms, percentage, times = (numbers.read(cell, row.line) for cell in _numeric(row))
        if ms is None or times is None or min(ms, times, percentage or 0) < 0:
            run.note(Code.BAD_LINES, "a row of the profile has a damaged number.", line=row.line)
        else:
            share = math.nan if percentage is None else percentage / 100
            yield ProfileRow(row.op_type, row.name, ms, share, int(times))


def _numeric(row: PrintedRow) -> tuple[str, str, str]:
    return row.avg_ms, row.percent, row.calls


def _check_whole(
    run: Run, section: GraphSection, operators: list[ProfileRow], logcat: bool
) -> None:
    listed = sum(operator.share for operator in operators)
    # In 2018 every count of calls was 0, and the percentages were wrong as well.
    lacks_time = listed < 0.99 and any(operator.calls for operator in operators)
    counted = not section.by_type_only and section.row_count is not None
    if counted and section.row_count != len(operators):
        message = f"the profile lists {len(operators)} of its {section.row_count} operators."
        run.cut_short(f"{message} {_EXCERPT}", line=section.line)
    elif not (section.by_type_only or (section.rows and section.rows_ended)):
        message = f"the profile stops after {len(operators)} of its rows. {_EXCERPT}"
        if logcat:
            remedy = (
                "Logcat keeps 1023 bytes of a message: record again with "
                "--op_profiling_output_mode=csv and --op_profiling_output_file."
            )
            run.note(Code.LOST_AT_SOURCE, f"{message} {remedy}", line=section.line)
        else:
            run.cut_short(message, line=section.line)
    elif lacks_time and not counted:
        message = f"the profile's rows hold {listed:.0%} of its time. {_EXCERPT}"
        run.cut_short(message, line=section.line)
    elif section.by_type_only:
        message = "only the summary by node type is there, so each type stands for its layers."
        run.note(Code.ASSUMED, message, line=section.line)
    elif section.total_ms is None and not logcat:
        message = "the profile stops before its total, so times per inference are less exact."
        run.cut_short(message, line=section.line)


def _add_section(
    run: Run,
    section: GraphSection,
    operators: list[ProfileRow],
    total_ms: float | None,
    is_main: bool,
    passes: int,
) -> None:
    """Add a section's rows. `passes` is over 1 if its averages include the first inference."""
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
        inside_partition = has_partitions and operator.op_type == "DelegateOpInvoke"
        if start_up or per_pass is None:
            kind = "overhead"
        elif not is_main or inside_partition or operator.contains_others:
            kind = "nested"
        elif operator.is_partition:
            kind = "delegate"
        else:
            kind = "shared" if section.by_type_only else "layer"

        name, position = _identity(operator, index, section)
        own = [Series(kind, name, "time", "ms", mean=operator.call_ms, per_pass=per_pass)]
        if operator.calls > 1:
            own.append(Series(kind, name, "calls", "count").once(operator.calls))
        elif passes > 1 and operator.calls == 1 and per_pass and operator.first_ms is not None:
            steady = max(0.0, (per_pass * passes - operator.first_ms) / (passes - 1))
            own.append(Series(kind, name, "first", "ms", mean=operator.first_ms))
            own.append(Series(kind, name, "steady", "ms", mean=steady))
        for series in own:
            series.op_type, series.position = operator.op_type, position
            series.subgraph, series.phase = section.subgraph, "init" if start_up else None
        run.series += own


def _identity(operator: ProfileRow, index: int, section: GraphSection) -> tuple[str, int | None]:
    """Name a node after its outputs. The number after a kernel's name is not a node's."""
    node = _NODE.fullmatch(operator.name)
    if not node:
        return operator.name, None
    position = int(node[2] or index)
    # For a subgraph, the printer looks the outputs up in the main graph.
    named = node[1] not in ("", "Unknown") and not section.subgraph
    return node[1] if named else f"node {position}", position
