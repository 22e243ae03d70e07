"""Finds the passes in a profiler's events. The log does not mark them, and names no layer."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

_OPERATOR = re.compile(r"(?!INVOKE|INFERENCE|TOTAL)[A-Z][A-Z0-9_]*$|Signal|ethos-u|TFLite_|XC_")
_LONGEST_PERIOD = 4096  # the most events that the profiler holds
_SPREAD = 1.25  # how far one layer's ticks may differ between passes that nothing else parts


class TickEvent(NamedTuple):
    line: int
    tag: str
    ticks: int | None  # None if it never ended


Pass = list[TickEvent]
Tags = tuple[str, ...]


@dataclass
class TickPasses:
    by_model: dict[Tags, list[Pass]] = field(default_factory=dict)
    fragments: list[Pass] = field(default_factory=list)
    own_events: list[TickEvent] = field(default_factory=list)  # the application's, not operators
    inferred: bool = False  # passes were found by repetition alone


def find_passes(stretches: list[list[TickEvent]], paragraphs: list[list[TickEvent]]) -> TickPasses:
    """Find passes in the same events, split once at any other line and once at empty ones."""
    found = TickPasses()
    own = {event.tag for each in stretches for event in _at_the_edges(each)}
    parts = _operators(stretches, own)
    if len({_tags(part) for part in parts}) == len(parts):  # other output may have cut into a pass
        parts = _operators(paragraphs, own)
    if len(parts) == 1 and (period := _period(parts[0])):
        parts = [parts[0][start : start + period] for start in range(0, len(parts[0]), period)]
        found.inferred = True
    for part in parts:
        found.by_model.setdefault(_tags(part), []).append(part)
    commonest = max(
        found.by_model, key=lambda tags: (len(found.by_model[tags]), len(tags)), default=()
    )
    longest = max(found.by_model, key=len, default=())
    for tags, passes in list(found.by_model.items()):
        cut = _is_part_of(tags, commonest) or (len(passes) == 1 and _is_part_of(tags, longest))
        joined = len(passes) == 1 < len(found.by_model.get(commonest, ()))
        if tags != commonest and (cut or (joined and _is_part_of(commonest, tags))):
            found.fragments += found.by_model.pop(tags)
    found.own_events = [event for each in stretches for event in each if event.tag in own]
    return found


def _tags(events: Pass) -> Tags:
    return tuple(event.tag for event in events)


def _at_the_edges(events: list[TickEvent]) -> Iterator[TickEvent]:
    """Yield unknown events before and after the operators. Those among them are custom ones."""
    for side in (events, events[::-1]):
        for event in side:
            if _OPERATOR.match(event.tag):
                break
            yield event


def _operators(parts: list[list[TickEvent]], own: set[str]) -> list[Pass]:
    """Keep the operators, without those that a profiler prints again if it is never cleared."""
    kept: list[Pass] = []
    before: list[tuple[str, int | None]] = []
    for part in parts:
        events = [event for event in part if event.tag not in own]
        printed = [(event.tag, event.ticks) for event in events]
        repeats = len(before) < len(printed) and printed[: len(before)] == before
        if events:
            kept.append(events[len(before) :] if repeats else events)
            before = printed
    return kept


def _period(events: Pass) -> int | None:
    """Find the shortest stretch that repeats to the end, with like ticks each time."""
    for period in range(1, min(len(events) // 2, _LONGEST_PERIOD) + 1):
        if all(_alike(events[at], events[at - period]) for at in range(period, len(events))):
            return period
    return None


def _alike(one: TickEvent, other: TickEvent) -> bool:
    if one.tag != other.tag:
        return False
    if one.ticks is None or other.ticks is None:
        return True
    low, high = sorted((one.ticks, other.ticks))
    return high <= low * _SPREAD + 2


def _is_part_of(tags: Tags, whole: Tags) -> bool:
    rest = iter(whole)
    return len(tags) < len(whole) and all(tag in rest for tag in tags)
