"""Separates the runs of an NNShark folder that was recorded into more than once.

NNShark appends to each file. A buffer file shows a new run by its clock, which starts again.
`log` has no mark and holds differences, so a run's start is known by the tick in which the pads'
rates are written whole, about when the buffers say that the run before it ended.
"""

import math
import re
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from logpipe.formats import limits
from logpipe.formats.api import File, ParseContext
from logpipe.formats.common.lines import Line, read_lines
from logpipe.formats.gstreamer import live
from logpipe.model.problems import Code, InputRejected

_TICK_S, _LONGEST_TICK_S = 0.1, 0.11
_DATE_S = 1e9  # rows from before the start line hold the date
_RESTART_S = 0.2  # the clock is the wall's, so it can also step back a little
_FIRST_ENTRY = re.compile(r"0\s.*")
_ROW = re.compile(r"(-?\d{1,11}\.\d{6})\s+-?\d+")
_RATE = re.compile(r"p\s+(\d{1,5})\s+(-?\d{1,19})")
_FASTER = re.compile(r"\d+\s+-\d{1,9}\s.*")  # no first value is negative, unless it is garbage

_Lines = list[Line]


def read(context: ParseContext, names: File, log: File | None, buffers: Sequence[File]) -> None:
    """Read a live folder, whether it holds one run or several."""
    listing = list(read_lines(names))
    starts = [at for at, line in enumerate(listing) if _FIRST_ENTRY.fullmatch(line.text)]
    if len(starts) < 2:
        live.read(context, names, log, buffers)
        return
    limits.RUNS.check(len(starts))
    rows = [_split_buffers(list(read_lines(file))) for file in buffers]
    if not rows or any(len(parts) != len(starts) for parts in rows):
        message = (
            "a second run was appended to this folder, and its buffer files do not show where "
            "each run begins. Record into a new folder."
        )
        raise InputRejected(Code.AMBIGUOUS, message, names.path, listing[starts[1]].number)
    by_run = list(zip(*rows, strict=True))
    logs = _split_log(list(read_lines(log)), by_run) if log else None
    outcome = (
        "`log` has no mark between them, so it was cut where the pads' rates start again"
        if logs
        else "`log` cannot be cut between them, so only buffer rates are known"
    )
    with tempfile.TemporaryDirectory(prefix="logpipe-") as folder:

        def part(file: File, lines: _Lines) -> File:
            """Write some lines as a file, in which they keep their numbers."""
            text = "\n" * (lines[0].number - 1) + "".join(f"{e.text}\n" for e in lines)
            path = Path(folder, str(context.files.index(file)))
            size = path.write_bytes((text if lines[-1].whole else text[:-1]).encode())
            return file._replace(size=size, content=str(path), data=None)

        for number, listed in enumerate(_cut(listing, starts[1:])):
            run = live.read(
                replace(context, mapper=map),  # a cluster cannot see these files
                part(names, listed),
                part(log, logs[number]) if log and logs else None,
                list(map(part, buffers, by_run[number])),
            )
            if log:
                run.problems = [each for each in run.problems if each.code is not Code.MISSING_FILE]
                message = f"{len(starts)} runs share this folder. {outcome}. Give each a new one."
                run.note(Code.MIXED_RUNS, message, path=log.path)


def _cut(lines: _Lines, starts: Sequence[int]) -> list[_Lines]:
    return [lines[start:stop] for start, stop in pairwise((0, *starts, len(lines)))]


def _seconds(line: Line) -> float | None:
    row = _ROW.fullmatch(line.text)
    return (0.0 if float(row[1]) > _DATE_S else float(row[1])) if row else None


def _split_buffers(lines: _Lines) -> list[_Lines]:
    times = [(at, time) for at, time in enumerate(map(_seconds, lines)) if time is not None]
    return _cut(lines, [at for (_, last), (at, now) in pairwise(times) if now < last - _RESTART_S])


def _split_log(lines: _Lines, buffers_by_run: Sequence[Sequence[_Lines]]) -> list[_Lines] | None:
    """Cut `log` into its runs, or return None where a cut is in doubt."""
    marks = [at for at, line in enumerate(lines) if line.text == "t"]
    ticks = _cut(lines, marks[1:])
    starts = [0]
    for ended, following in pairwise(buffers_by_run):
        seconds = max(_seconds(rows[-1]) or 0 for rows in ended)
        # A pad has a rate from its second buffer on.
        second = min((_seconds(rows[1]) or 0 for rows in following if rows[1:]), default=0)
        lead = max(1, math.ceil(second / _TICK_S))
        earliest = starts[-1] + int(seconds / _LONGEST_TICK_S) + lead - 1
        latest = starts[-1] + int(seconds / _TICK_S) + lead + 5
        found = [at for at in _fresh_ticks(ticks, starts[-1], latest) if at >= earliest]
        if not found or found[-1] - found[0] >= len(found):  # none, or some that lie apart
            return None
        start = found[0]
        while start > max(found[0] - lead, starts[-1] + 1) and not any(
            _RATE.fullmatch(line.text) or _FASTER.fullmatch(line.text) for line in ticks[start - 1]
        ):
            start -= 1
        starts.append(start)
    return _cut(lines, [marks[start] for start in starts[1:]])


def _fresh_ticks(ticks: Sequence[_Lines], start: int, last: int) -> list[int]:
    """Find the ticks in which every pad's change is so large that it can be a whole rate."""
    rates: dict[str, int] = {}
    found = []
    for at, tick in enumerate(ticks[start : last + 1], start):
        changes = {row[1]: int(row[2]) for line in tick if (row := _RATE.fullmatch(line.text))}
        usual = sorted(rates.values())[len(rates) // 2] if rates else math.inf
        if changes and all(4 * change > rates.get(pad, usual) for pad, change in changes.items()):
            found.append(at)
        rates |= {pad: rates.get(pad, 0) + change for pad, change in changes.items()}
    return found
