"""Finds the trace files of a folder, and which two came from one process."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from logpipe.formats.api import Claim, File
from logpipe.formats.nntrainer.points import FILE_NAME, Quantity
from logpipe.formats.nntrainer.trace_lines import read_head

_STEP = re.compile(rb":[ \t]+(?:F|CG|CD|AG)\b")
_START = re.compile(rb"[0-9][ \t]+start\b")
_UNTOUCHED_START = re.compile(rb"([0-9]{1,12})\tstart\t\n")
_QUANTITY_WORD = re.compile(r"tim(?:ings?|es?)|mem(?:ory)?|rss")


class _TraceFile(NamedTuple):
    file: File
    quantity: Quantity
    pid: str | None


def claim(files: Sequence[File]) -> Iterator[Claim]:
    """Pair by the strongest evidence first. Where that fits several files, none is guessed."""
    left = [found for found in map(_recognise, files) if found]
    for evidence in (_rest_of_name, _pid, _first_layer):
        groups: dict[Hashable, list[_TraceFile]] = defaultdict(list)
        for found in left:
            groups[evidence(found)].append(found)
        left = []
        for key, group in groups.items():
            if key is not None and _is_pair(group, evidence):
                time_first = sorted(group, key=lambda found: found.quantity != "time")
                yield Claim([found.file for found in time_first])
            else:
                left += group
    for found in left:
        yield Claim([found.file])


def _recognise(file: File) -> _TraceFile | None:
    named = FILE_NAME.search(file.name)
    pid = named[2] if named else None
    if start := _UNTOUCHED_START.match(file.head):
        if named or _hints_at_trace(file.head[start.end() :]):
            return _TraceFile(file, "memory" if int(start[1]) else "time", pid)
    elif named and file.size < len("00000000\tstart\t\n"):  # empty, or cut in its first line
        return _TraceFile(file, "time" if named[1].lower() == "time" else "memory", pid)
    elif _hints_at_trace(file.head) and (points := read_head(file)):
        layers = points.layer_points
        if (points.has_start and (layers or named)) or layers >= 3:
            return _TraceFile(file, points.quantity, pid)
    return None


def _hints_at_trace(head: bytes) -> bool:
    return bool(_STEP.search(head) or (b"start" in head and _START.search(head)))


def _is_pair(group: list[_TraceFile], evidence: Callable[[_TraceFile], Hashable]) -> bool:
    if len(group) != 2 or group[0].quantity == group[1].quantity:
        return False
    return evidence is not _first_layer or None in (group[0].pid, group[1].pid)


def _rest_of_name(found: _TraceFile) -> str:
    return _QUANTITY_WORD.sub("", found.file.name.lower())


def _pid(found: _TraceFile) -> str | None:
    return found.pid


def _first_layer(found: _TraceFile) -> str | None:
    points = read_head(found.file)
    return next((step.layer for step in points.steps if step.layer), None) if points else None
