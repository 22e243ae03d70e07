"""Relations between changes: which undo each other, which share a cause, which come first."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from logpipe.analysis.history.result import Cause, Change
from logpipe.model.metrics import metric_named

UNDONE = 1 / 3  # a step is undone when no more than this part of it is left
_NEARBY_BUILDS = 2


def mark_undone(changes: Sequence[Change]) -> list[Change]:
    """Pair each change of one metric with the later step that brought the level back."""
    marked = list(changes)
    sizes = [metric_named(each.metric).difference(each.change) for each in changes]
    for later, back in enumerate(changes):
        if back.kind != "step":
            continue
        left, between = sizes[later], []
        for earlier in reversed(range(later)):
            change = marked[earlier]
            if change.device != back.device or not change.standing:
                continue
            if sizes[earlier] * sizes[later] > 0:
                break
            left += sizes[earlier]
            between.append(earlier)
            # One revert can undo several steps. If the latest alone fits, it is that one.
            options = ((between, left), ([earlier], sizes[earlier] + sizes[later]))
            if undone := next(
                (o for o, rest in options if abs(rest / sizes[later]) <= UNDONE), None
            ):
                for at in undone:
                    marked[at] = replace(marked[at], undone_by=back.build)
                marked[later] = replace(back, undoes=change.build)
                break
    return marked


def group_by_cause(changes: Sequence[Change], builds: Sequence[str]) -> list[Cause]:
    """Group one configuration's changes, which come with the metric that stands for a run first."""
    place = {build: at for at, build in enumerate(builds)}

    def together(lead: Change, other: Change) -> bool:
        start = max(place[lead.previous_build], place[other.previous_build])
        end = min(place[lead.build], place[other.build])
        same_series = (lead.metric, lead.name) == (other.metric, other.name)
        return (
            lead.kind == other.kind
            and (lead.change > 0, lead.standing) == (other.change > 0, other.standing)
            and (lead.device is None) == (other.device is None)
            and not (same_series and (lead.device == other.device or lead.layer != other.layer))
            and start < end + (0 if lead.kind == "drift" else _NEARBY_BUILDS)
        )

    groups: list[list[Change]] = []
    for change in changes:
        if home := next((group for group in groups if together(group[0], change)), None):
            home.append(change)
        else:
            groups.append([change])
    return [Cause(tuple(group)) for group in groups]


def priority(cause: Cause, order: Mapping[str, int]) -> tuple[int, float, int, float]:
    """Sort standing regressions first, then suspects, speed-ups, and what was undone.

    Within those, larger changes come first, and of about equally large ones the newest.
    """
    lead = cause.lead
    rank = 3 if not lead.standing else 2 if lead.change < 0 else int(lead.kind == "suspect")
    size = math.floor(math.log2(abs(lead.change) / 0.05))  # under 5%, under 10%, under 20%...
    return rank, -size if lead.standing else 0, -order[lead.build], -abs(lead.change)
