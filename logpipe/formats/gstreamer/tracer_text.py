"""GStreamer's debug log: GstShark's records and those of the core tracers, a run per process."""

import re
from functools import partial

from logpipe.formats import limits
from logpipe.formats.api import File, ParseContext
from logpipe.formats.common.chunks import line_chunks
from logpipe.formats.common.lines import decode
from logpipe.formats.common.prefixes import split_prefix
from logpipe.formats.gstreamer import series
from logpipe.formats.gstreamer.tracer_chunk import (
    ClockSegment,
    Process,
    check_restarts,
    parse_chunk,
    restarts,
)
from logpipe.model.problems import Code, Problem

_OPEN_RECORD = re.compile(r"\d{1,7}:[\d:.]*(?:\s.*)?(?<!;)|0")


def read(context: ParseContext) -> None:
    """Add the file's runs."""
    file = context.files[0]
    segments: list[ClockSegment] = []
    current: dict[Process, ClockSegment] = {}
    bad: list[int] = []  # the first, and the last
    lines = bad_count = 0
    # These lines are long, so a chunk of the usual size would hold few samples of each series.
    chunks = line_chunks(file, 4 * context.chunk_bytes)
    for parsed in context.map(partial(parse_chunk, sink=context.sink), chunks):
        for segment in sorted(parsed.segments, key=lambda each: each.line):
            earlier = current.get(segment.process)
            if earlier and not restarts(earlier.last_clock, segment.first_clock):
                earlier.trace.extend(segment.trace)
                earlier.last_clock = segment.last_clock
                continue
            segment.line += lines
            segments.append(segment)
            current[segment.process] = segment
            check_restarts(len(segments) - len(current))
            limits.RUNS.check(len(segments))
        if parsed.bad_lines:
            bad = [bad[0] if bad else lines + parsed.bad_lines[0], lines + parsed.bad_lines[-1]]
        bad_count += len(parsed.bad_lines)
        context.own_ranges += parsed.own_ranges
        lines += parsed.lines

    # Among whole lines, a record without a header has lost it, and with it its process.
    with_header = {process.source for process in current if process.has_header}
    seen: set[Process] = set()
    run = None
    for segment in segments:
        if not segment.process.has_header and segment.process.source in with_header:
            bad = [min([segment.line, *bad]), *bad[1:]]
            bad_count += segment.trace.records
            continue
        run = context.new_run("gstreamer-text", segment.line)
        if segment.process in seen:
            message = (
                "the clock starts again under the same pid, so another run begins here. "
                "If the line is only damaged or out of place, remove it and use --force."
            )
            run.note(Code.MIXED_RUNS, message, line=run.line)
        seen.add(segment.process)
        series.fill_run(run, segment.trace, context.sink, context.companions)
    if run and (bad[1:] == [lines] or _ends_in_header(file)):
        bad_count -= bad[1:] == [lines]
        run.cut_short("ends inside a record, which was left out.", line=lines)
    if bad_count:
        _note_bad_lines(context, bad[0], bad_count)


def _ends_in_header(file: File) -> bool:
    """Say whether the file stops in a debug line, too early for it to be known as a record."""
    last = decode(file.read(max(0, file.size - 256))).rpartition("\n")[2].rpartition("\r")[2]
    return _OPEN_RECORD.fullmatch(split_prefix(last)[0].rstrip()) is not None


def _note_bad_lines(context: ParseContext, line: int, count: int) -> None:
    message = (
        "tracer records are cut or garbled, and were left out. "
        "GST_DEBUG_FILE keeps them apart from the program's own output."
    )
    problem = Problem(Code.BAD_LINES, message, line=line, count=count)
    (context.runs[0].problems if len(context.runs) == 1 else context.problems).append(problem)
