"""The questions whose answers are polars frames, with the columns of each command's JSON."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_type_hints

import polars as pl

from logpipe.analysis import frames as frame_analysis
from logpipe.analysis import matrix as matrix_analysis
from logpipe.analysis import top as top_analysis
from logpipe.defaults import PathLike
from logpipe.store.database import open_read_only
from logpipe.store.queries import view_sql
from logpipe.store.selection import selected

_RANKING = {"run": str, "runs": int, "source": str, "model": str}
_MATRIX: dict[str, Any] = {
    "configuration": str,
    "labels": pl.Map(pl.String, pl.String),
    "source": str,
    "runs": int,
    **dict.fromkeys(("metric", "name", "unit"), str),
    "value": float,
    "best": bool,
    "margin": float,
    "within_noise": bool,
    "caveats": list[str],
}


def runs(*, db: PathLike | None = None, where: Mapping[str, str] | None = None) -> pl.DataFrame:
    """List the stored runs, as `logpipe runs` does."""
    return _view("runs", db, where)


def utilization(
    *, db: PathLike | None = None, where: Mapping[str, str] | None = None
) -> pl.DataFrame:
    """List how busy or full each resource was, as `logpipe utilization` does."""
    return _view("utilization", db, where)


def top(
    k: int = 10,
    *,
    by: Literal["time", "memory"] = "time",
    per_run: bool = False,
    group: str | Sequence[str] | None = None,
    db: PathLike | None = None,
    where: Mapping[str, str] | None = None,
) -> pl.DataFrame:
    """Rank the slowest or largest layers, or groups of them, as `logpipe top` does."""
    with open_read_only(db) as database:
        found = top_analysis.top(database, k=k, by=by, per_run=per_run, group=group, where=where)
    row = top_analysis.TimeRow if by == "time" else top_analysis.MemoryRow
    hints = {
        key: list[int] if key == "shape" else each for key, each in get_type_hints(row).items()
    }
    return pl.DataFrame(top_analysis.as_rows(found), _RANKING | hints)


def frames(
    k: int = 10,
    *,
    deadline: str | float | None = None,
    db: PathLike | None = None,
    where: Mapping[str, str] | None = None,
) -> pl.DataFrame:
    """List each run's slowest frames with their causes, as `logpipe frames` does.

    `deadline` is a time such as `"33ms"`, or a number of ms. `missed` then counts the frames of
    the row's path that took longer.
    """
    deadline_ms = frame_analysis.deadline_in_ms(deadline)
    with open_read_only(db) as database:
        chosen = selected(database, where)
        paths = frame_analysis.summarise_paths(database, chosen, deadline_ms)
        rows = frame_analysis.as_rows(frame_analysis.slowest_frames(database, chosen, k), paths)
    return pl.DataFrame(rows, get_type_hints(frame_analysis.Frame) | {"frames": int, "missed": int})


def matrix(
    by: str | Sequence[str],
    *,
    group: str | Sequence[str] | None = None,
    db: PathLike | None = None,
    where: Mapping[str, str] | None = None,
) -> pl.DataFrame:
    """Set configurations side by side, as `logpipe matrix` does, with a row for each cell."""
    with open_read_only(db) as database:
        tables = matrix_analysis.matrix(database, by, group=group, where=where)
    return pl.DataFrame(matrix_analysis.as_rows(tables), _MATRIX)


def _view(name: str, db: PathLike | None, where: Mapping[str, str] | None) -> pl.DataFrame:
    with open_read_only(db) as database:
        return pl.DataFrame(database.connection.sql(view_sql(database, name, where)))
