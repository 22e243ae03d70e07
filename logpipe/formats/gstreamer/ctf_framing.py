"""Finds the borders of CTF events, which have neither a length nor a mark between them.

Only a walk from the first event can tell. To do it in bulk, every place that holds a known id is
taken for an event and given its end, and the walk follows those ends.
"""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from logpipe.formats.common.byte_tables import Indexes, group_indexes
from logpipe.formats.gstreamer.ctf_layouts import LONGEST_NAME, Layout

LONGEST_EVENT = 4 * LONGEST_NAME


def walk(data: bytes, layouts: Sequence[Layout]) -> Indexes:
    """Find where each whole event that `data` starts with begins, and where the last one ends."""
    starts, ends = _possible_events(data, layouts)
    for _ in range(2):  # what no event leads to is none, and without those the walk has few jumps
        reached = np.zeros(len(data) + 1, bool)
        reached[0] = reached[ends] = True
        kept = reached[starts]
        starts, ends = starts[kept], ends[kept]
    jumps = [*(ends[:-1] != starts[1:]).nonzero()[0].tolist(), len(starts) - 1]
    bounds = [np.zeros(1, np.intp)]
    event = 0
    while event < len(starts) and starts[event] == bounds[-1][-1]:
        last = jumps[bisect_left(jumps, event)]
        bounds.append(ends[event : last + 1])
        event = int(starts.searchsorted(ends[last]))
    return np.concatenate(bounds)


def obstacle(rest: bytes, layouts: Sequence[Layout]) -> int | None:
    """Give the id that `rest` starts with, unless that is an event, whole or merely cut."""
    if len(rest) < 2 or len(walk(rest[:LONGEST_EVENT] + b"filler\0" * LONGEST_NAME, layouts)) > 1:
        return None
    return int.from_bytes(rest[:2], "little")


def guess_border(data: bytes, layouts: Sequence[Layout]) -> int | None:
    """Find an offset that is almost surely between events, as a row of them leads to it."""
    starts, ends = _possible_events(data, layouts)
    borders = starts
    for _ in range(8):
        borders = ends[np.isin(starts, borders)]
    return borders.item(0) if len(borders) else None


def _possible_events(data: bytes, layouts: Sequence[Layout]) -> tuple[Indexes, Indexes]:
    """Find the start and the end of all that has the form of a whole event."""
    octets = np.frombuffer(data + b"\1\0", np.uint8)  # every name ends, if only past the data
    zero = octets == 0
    name_ends = (zero[1:] > zero[:-1]).nonzero()[0] + 2
    by_id = {layout.id: layout for layout in layouts}
    if min(by_id) > 0 and max(by_id) < 256:  # such an id looks like the end of a name
        starts = name_ends[:-1][octets[name_ends[:-1] - 2] <= max(by_id)] - 2
    else:
        starts = (octets[1:-2] <= max(by_id) >> 8).nonzero()[0]
    ends = np.full(len(starts), len(octets))
    for event_id, rows in group_indexes(octets[starts] + (octets[starts + 1].astype(np.intp) << 8)):
        if event_id not in by_id:
            continue
        *before_names, after_names = by_id[event_id].gaps
        at = starts[rows]
        for gap in before_names:
            name = np.minimum(at + gap, len(data))
            at = name_ends[name_ends.searchsorted(name + 1)]
            at[zero[name] | (at - name > LONGEST_NAME + 1)] = len(octets)
        ends[rows] = at + after_names
    whole = ends <= len(data)
    return starts[whole], ends[whole]
