"""A time trace and a memory trace as one run."""

from collections.abc import Iterable
from itertools import zip_longest

from logpipe.formats.api import ParseContext
from logpipe.formats.nntrainer.owners import Owners
from logpipe.formats.nntrainer.passes import Passes
from logpipe.formats.nntrainer.points import Points
from logpipe.formats.nntrainer.trace_lines import read_traces
from logpipe.formats.nntrainer.trace_series import add_memory, add_times, steady_clock
from logpipe.model.problems import Code
from logpipe.model.runs import Run

SOURCE = "nntrainer-trace"
MARKERS = (": f\t",)


def read(context: ParseContext) -> None:
    """Read the one or two files that `pairing.claim` found, or traces among other output."""
    found = [read_traces(file, context.sink.folder) for file in context.files]
    if not context.claimed:
        _add_runs(context, [trace for trace in found[0] if trace.has_start and trace.layer_points])
        return
    runs = _add_runs(context, [trace for traces in found for trace in traces])
    for file, traces in zip(context.files, found, strict=True):
        if not traces:
            runs = runs or [context.new_run(SOURCE)]
            message = (
                "the trace is empty. nntrainer writes its trace only on a normal exit, "
                "so this run was probably killed."
            )
            runs[0].cut_short(message, code=Code.EMPTY_TRACE, path=file.path)


def _add_runs(context: ParseContext, traces: list[Points]) -> list[Run]:
    times = [trace for trace in traces if trace.quantity == "time"]
    memories = [trace for trace in traces if trace.quantity == "memory"]
    runs = []
    for time, memory in zip_longest(times, memories):
        runs.append(run := context.new_run(SOURCE, (time or memory).lines[0]))
        _fill(run, context, time, memory)
        if len(context.files) == 1 and not (time and memory):
            absent, lost = ("memory", "memory figures") if time else ("time", "times")
            message = (
                f"no {absent} trace was found to go with it, so the run has no {lost}. "
                "Ingest time_trace_<pid>.log and memory_trace_<pid>.log together."
            )
            run.note(Code.MISSING_FILE, message)
    return runs


def _fill(run: Run, context: ParseContext, time: Points | None, memory: Points | None) -> None:
    traces = [trace for trace in (time, memory) if trace]
    before = _points_come_before(run, context, traces)
    clock = steady_clock(time) if time else None
    longest = max(trace.layer_points for trace in traces)
    for trace in traces:
        behind = trace.layer_points < longest and trace.has_start
        cut = trace.cut_at is not None or (behind and _ends_apart(traces))
        passes = Passes(trace, cut=cut)
        _note_damage(run, trace, passes, cut)
        owners = Owners(trace.steps, passes.heads, before=before)
        if trace is time and clock:
            add_times(run, context.sink, trace, clock, passes, owners)
        else:
            add_memory(run, context.sink, trace, owners, time, clock)
        run.problems += trace.problems


def _points_come_before(run: Run, context: ParseContext, traces: Iterable[Points]) -> bool:
    asked = context.option("nntrainer_points")
    if any(step.code == "AG" for trace in traces for step in trace.steps):
        if asked == "before":
            message = (
                "--nntrainer-points before was not applied here: "
                "every revision that writes AG lines writes its points after the work."
            )
            run.note(Code.ASSUMED, message)
        return False
    if asked is None:
        message = (
            "points were taken to follow their work, as in every release. "
            "For a build of commit 7ea0e5b65, ingest with --nntrainer-points before."
        )
        run.note(Code.ASSUMED, message)
    return bool(asked == "before")


def _ends_apart(traces: list[Points]) -> bool:
    """Tell whether the shorter trace lacks its end, and not just a line or two in the middle."""
    counts = [trace.layer_points for trace in traces]
    layers = sum(step.code == "F" for step in traces[0].steps)
    ends = {trace.last_layer_step for trace in traces}
    return len(ends) > 1 or max(counts) - min(counts) >= layers


def _note_damage(run: Run, trace: Points, passes: Passes, cut: bool) -> None:
    path = trace.file.path
    if cut or passes.ending == "unfinished":
        where = (
            "in an unfinished line, which was left out" if trace.cut_at else "before the run did"
        )
        message = (
            f"the trace stops {where}. nntrainer does not notice a failed write, "
            "so check for a full disk, and that the whole file was copied."
        )
        run.cut_short(message, path=path, line=trace.cut_at or trace.lines[-1])
    elif passes.ending == "unknown" and trace.quantity == "time":
        message = (
            "the last pass has no latency, because no earlier pass shows where it should end, "
            "and a trace that is cut at a line end looks whole. Record at least two passes."
        )
        run.note(Code.LOST_AT_SOURCE, message, path=path, line=trace.lines[-1])
    if not trace.has_start:
        message = (
            "the trace lacks its first line, so its beginning was lost and where "
            "a pass begins was inferred. Copy the whole file."
        )
        run.cut_short(message, path=path, line=trace.lines[0])
    if skips := passes.skips - trace.holes:
        message = "a line is missing or repeated, so the interval there was left out."
        trace.note(Code.BAD_LINES, message, trace.lines[min(skips)], len(skips))
        trace.holes |= skips
