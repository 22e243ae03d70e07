"""The slowest passes of each run, with their causes, and how many passes miss a deadline."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from logpipe.errors import UsageError
from logpipe.model.units import UNITS, parse_quantity
from logpipe.store.database import Database


@dataclass(frozen=True)
class PathSummary:
    run: str
    name: str
    frames: int
    p50_ms: float
    max_ms: float
    missed: int | None  # None without a deadline


@dataclass(frozen=True)
class Frame:
    run: str
    name: str
    frame: int
    end_ms: float | None
    latency_ms: float
    cause: str | None
    cause_ms: float | None
    cause_usual_ms: float | None


def summarise_paths(
    database: Database, chosen: str, deadline_ms: float | None
) -> list[PathSummary]:
    """Summarise each path that times its passes, in the runs that meet the condition `chosen`."""
    rows = database.execute(
        f"""
        SELECT
            run, name, count(*), any_value(usual_latency_ms), max(latency_ms),
            sum((latency_ms > ?::DOUBLE)::INTEGER)::BIGINT
        FROM _logpipe.passes
        WHERE {chosen}
        GROUP BY run, series_id, name
        ORDER BY run, name
        """,
        [deadline_ms],
    )
    return [PathSummary(*row) for row in rows]


def slowest_frames(database: Database, chosen: str, k: int) -> list[Frame]:
    """List the `k` slowest passes of each run, slowest first."""
    if k < 1:
        raise UsageError(f"k must be 1 or more, not {k}.")
    [(run_ids, fastest)] = database.execute(
        f"""
        SELECT list(run_id), min(slowest[-1])
        FROM (
            SELECT run_id, max(latency_ms, {min(k, 999_999)}) AS slowest
            FROM _logpipe.passes WHERE {chosen} GROUP BY run_id
        )
        """
    )
    if not run_ids:
        return []
    # With constants to filter on, only these passes are traced through their pipelines.
    rows = database.execute(
        f"""
        SELECT run, name, frame, end_ms, latency_ms, cause, cause_ms, cause_usual_ms
        FROM _logpipe.frames
        WHERE run_id BETWEEN ? AND ? AND latency_ms >= ? AND {chosen}
        QUALIFY row_number() OVER (PARTITION BY run ORDER BY latency_ms DESC, name, frame) <= ?
        ORDER BY run, latency_ms DESC, name, frame
        """,
        [min(run_ids), max(run_ids), fastest, min(k, 999_999)],
    )
    return [Frame(*row) for row in rows]


def deadline_in_ms(given: str | float | None) -> float | None:
    if given is None:
        return None
    if not (ms := parse_quantity(str(given), {**UNITS["ms"], "": 1})):
        raise UsageError(f"a deadline is a time above 0, such as 33ms or 0.5s, not {given!r}.")
    return ms


def as_rows(frames: Sequence[Frame], paths: Sequence[PathSummary]) -> list[dict[str, Any]]:
    """Give each frame its path's counts, as `--format json` prints them."""
    counts = {(p.run, p.name): {"frames": p.frames, "missed": p.missed} for p in paths}
    return [asdict(each) | counts[each.run, each.name] for each in frames]
