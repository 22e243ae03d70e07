"""A pipeline's links and losses, and the frames that were slow."""

from collections import defaultdict
from typing import NamedTuple

from logpipe.analysis.frames import Frame, slowest_frames
from logpipe.store.database import Database
from logpipe.store.selection import among

SLOW = 1.25  # times its path's median latency; a frame under that is not marked
MOST_SLOW_FRAMES = 5


class LinkRate(NamedTuple):
    upstream: str
    downstream: str
    buffers: int | None
    per_second: float | None
    basis: str


LINKS = """
    SELECT run, upstream, downstream, buffers, per_second, basis
    FROM links
    WHERE $runs
    ORDER BY ALL"""


class Drop(NamedTuple):
    element: str
    buffers_in: int
    dropped: int
    share: float


DROPS = """
    SELECT run, element, buffers_in, dropped, share
    FROM drops
    WHERE $runs
    ORDER BY ALL"""


def slow_frames(database: Database, runs: str) -> dict[str, list[Frame]]:
    """List each run's slowest frames, if they stand out from the usual ones."""
    medians = {
        (run, path): median
        for run, path, median in database.execute(
            f"SELECT run, name, p50 FROM measures WHERE {runs} AND kind = 'path' "
            f"AND metric = 'latency' AND samples > 2 AND max > {SLOW} * p50"
        )
    }
    found = defaultdict(list)
    if medians:  # tracing frames to their causes is slow, so steady runs are skipped
        for frame in slowest_frames(database, among({run for run, _ in medians}), MOST_SLOW_FRAMES):
            if frame.latency_ms > SLOW * medians.get((frame.run, frame.name), frame.latency_ms):
                found[frame.run].append(frame)
    return found
