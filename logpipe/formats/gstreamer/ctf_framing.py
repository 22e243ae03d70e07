"""Finds the borders of CTF events, which have neither a length nor a mark between them.

Only a walk from the first event can tell. To do it in bulk, every place that holds a known id is
taken for an event and given its end, and the walk follows those ends.
"""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from logpipe.formats.common.byte_tables import CACHED_BYTES, Indexes, group_indexes, windows
from logpipe.formats.gstreamer.ctf_layouts import LONGEST_NAME, EventLayout

LONGEST_EVENT = 4 * LONGEST_NAME
_USUAL_NAME = 64


def walk(data: bytes, layouts: Sequence[EventLayout]) -> Indexes:
    """Find where each whole event that `data` starts with begins, and where the last one ends."""
    bounds = [np.zeros(1, np.intp)]
    while (at := bounds[-1].item(-1)) < len(data):
        if not len(ends := _walk_block(data[at : at + CACHED_BYTES], layouts)):
            break
        bounds.append(ends + at)
    return np.concatenate(bounds)


def _walk_block(data: bytes, layouts: Sequence[EventLayout]) -> Indexes:
    starts, ends = _possible_events(data, layouts)
    for _ in range(2):  # what no event leads to is none, and without those the walk has few jumps
        reached = np.zeros(len(data) + 1, bool)
        reached[0] = reached[ends] = True
        kept = reached.take(starts).nonzero()[0]
        starts, ends = starts.take(kept), ends.take(kept)
    jumps = [*(ends[:-1] != starts[1:]).nonzero()[0].tolist(), len(starts) - 1]
    bounds = [np.zeros(1, np.intp)]
    event = 0
    while event < len(starts) and starts[event] == bounds[-1][-1]:
        last = jumps[bisect_left(jumps, event)]
        bounds.append(ends[event : last + 1])
        event = int(starts.searchsorted(ends[last]))
    return np.concatenate(bounds)[1:]


def obstacle(rest: bytes, layouts: Sequence[EventLayout]) -> int | None:
    """Give the id that `rest` starts with, unless that is an event, whole or merely cut."""
    if len(rest) < 2 or len(walk(rest[:LONGEST_EVENT] + b"filler\0" * LONGEST_NAME, layouts)) > 1:
        return None
    return int.from_bytes(rest[:2], "little")


def guess_border(data: bytes, layouts: Sequence[EventLayout]) -> int | None:
    """Find an offset that is almost surely between events, as a row of them leads to it."""
    starts, ends = _possible_events(data, layouts)
    borders = starts
    for _ in range(8):
        borders = ends[np.isin(starts, borders)]
    return borders.item(0) if len(borders) else None


def _possible_events(data: bytes, layouts: Sequence[EventLayout]) -> tuple[Indexes, Indexes]:
    """Find the start and the end of all that has the form of a whole event."""
    size = len(data)
    data += b"\1" * (LONGEST_NAME + 1)  # a name that runs past the data has no end
    octets = np.frombuffer(data, np.uint8)
    low, high = octets[:size], octets[1 : size + 1]
    by_id = {layout.id: layout for layout in layouts}
    if min(by_id) > 0 and max(by_id) < 256:  # as in every known version
        starts = ((low - np.uint8(1) < max(by_id)) & (high == 0)).nonzero()[0]
        ids = low.take(starts)
    else:
        starts = (high <= max(by_id) >> 8).nonzero()[0]
        ids = windows(data, starts, 2).view("<u2")[:, 0]
    ends = np.full(len(starts), size + 1)
    for event_id, rows in group_indexes(ids):
        if event_id in by_id:
            *before_names, after_names = by_id[event_id].gaps
            at = starts.take(rows)
            for gap in before_names:
                at = _name_ends(data, np.minimum(at + gap, size))
            ends[rows] = at + after_names
    whole = (ends <= size).nonzero()[0]
    return starts.take(whole), ends.take(whole)


def _name_ends(data: bytes, starts: Indexes) -> Indexes:
    """Find where each name ends, after its NUL. An empty or overlong one ends past the data."""
    nuls = windows(data, starts, _USUAL_NAME) == 0
    lengths = nuls.argmax(axis=1)
    longer = ((lengths == 0) & ~nuls[:, 0]).nonzero()[0]
    if len(longer):
        lengths[longer] = (windows(data, starts[longer], LONGEST_NAME + 1) == 0).argmax(axis=1)
    return np.where(lengths, starts + lengths + 1, len(data))
