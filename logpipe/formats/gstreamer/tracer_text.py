"""GStreamer's debug log: GstShark's records and those of the core tracers, a run per process."""

import re

from logpipe.formats.api import File, ParseContext
from logpipe.formats.common.chunks import line_chunks
from logpipe.formats.common.lines import decode, without_prefix
from logpipe.formats.gstreamer import series
from logpipe.formats.gstreamer.tracer_chunk import ClockSegment, Parser, check_restarts, restarts
from logpipe.model.problems import Code, Problem
from logpipe.model.runs import Run

MARKER = b"GST_TRACER"
_OPEN_RECORD = re.compile(r"\d{1,7}(?::[\d:.]*(?:\s.*)?)?(?<!;)")


def read(context: ParseContext, watch: tuple[str, ...]) -> set[str]:
    """Add the file's runs. Returns those of the markers to `watch` for that other lines hold."""
    file = context.files[0]
    parser = Parser(watch, context.sink if file.size > context.small_bytes else None)
    runs: list[tuple[Run, ClockSegment]] = []
    current: dict[int | None, ClockSegment] = {}
    markers: set[str] = set()
    bad: list[int] = []  # the first, and the last
    lines = bad_count = 0
    # These lines are long, so a chunk of the usual size would be too few to repay its queries.
    for parsed in context.map(parser, line_chunks(file, 2 * context.chunk_bytes)):
        for stretch in sorted(parsed.stretches, key=lambda each: each.line):
            earlier = current.get(stretch.process)
            if earlier and not restarts(earlier.last_clock, stretch.first_clock):
                earlier.events.extend(stretch.events)
                earlier.last_clock = stretch.last_clock
                continue
            current[stretch.process] = stretch
            runs.append((run := context.new_run("gstreamer-text", lines + stretch.line), stretch))
            check_restarts(len(runs) - len(current))
            if earlier:
                message = (
                    "the clock starts again under the same pid, so another run begins here. "
                    "If the line is only damaged or out of place, remove it and use --force."
                )
                run.note(Code.MIXED_RUNS, message, line=run.line)
        if parsed.bad_lines:
            bad = [bad[0] if bad else lines + parsed.bad_lines[0], lines + parsed.bad_lines[-1]]
        bad_count += len(parsed.bad_lines)
        markers |= parsed.markers
        lines += parsed.lines

    for run, stretch in runs:
        series.fill_run(run, stretch.events)
    if runs and (bad[-1:] == [lines] or _ends_in_header(file)):
        bad_count -= bad[-1:] == [lines]
        runs[-1][0].cut_short("ends inside a record, which was left out.", line=lines)
    if bad_count:
        _note_bad_lines(context, bad[0], bad_count)
    return markers


def _ends_in_header(file: File) -> bool:
    """Whether the file stops in a debug line, too early for it to be known as a record."""
    last = decode(file.read(max(0, file.size - 256))).rpartition("\n")[2].rpartition("\r")[2]
    return _OPEN_RECORD.fullmatch(without_prefix(last)[0].rstrip()) is not None


def _note_bad_lines(context: ParseContext, line: int, count: int) -> None:
    message = (
        "tracer records are cut or garbled, and were left out. "
        "GST_DEBUG_FILE keeps them apart from the program's own output."
    )
    problem = Problem(Code.BAD_LINES, message, line=line, count=count)
    (context.runs[0].problems if len(context.runs) == 1 else context.problems).append(problem)
