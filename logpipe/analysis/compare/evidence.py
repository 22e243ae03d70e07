"""What the public views say about each run of the two sides."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from operator import attrgetter

from logpipe.analysis.compare.sides import Side
from logpipe.analysis.configurations import MeasuredRun, complete_labels, load_runs
from logpipe.errors import LogpipeError
from logpipe.store.database import Database
from logpipe.text import counted

# Drift is a line through the logarithms that rises or falls this far, and explains this much.
_DRIFT_CHANGE, _DRIFT_R2, _DRIFT_SAMPLES = 0.1, 0.25, 20

_LAYER_NAMES = """
    SELECT run, sum(hash(layer)) FROM _logpipe.layer_time
    WHERE {chosen} AND steady_ms IS NOT NULL
    GROUP BY run"""
# Where passes are not timed, the slowest layer shows a drift instead.
_SLOWEST_LAYER = """metric = 'time' AND (run, name) IN (
    SELECT run, arg_max(layer, steady_ms) FROM _logpipe.layer_time
    ANTI JOIN (FROM latency WHERE n > 0) USING (run)
    WHERE {chosen}
    GROUP BY run)"""
_DRIFT = f"""
    SELECT run, exp(regr_slope(y, x) * (max(x) - min(x))) - 1 AS drift
    FROM (
        SELECT run, name, phase, position, coalesce(time_ms, sequence) AS x, ln(value) AS y
        FROM samples WHERE value > 0 AND {{series}}
    )
    GROUP BY run, name, phase, position
    HAVING count(*) >= {_DRIFT_SAMPLES} AND max(x) > min(x)
        AND regr_r2(y, x) > {_DRIFT_R2} AND abs(drift) > {_DRIFT_CHANGE}
    ORDER BY abs(drift)"""


@dataclass(slots=True, eq=False, kw_only=True)
class ComparedRun(MeasuredRun):
    side: Side
    delegation: str | None = None
    duration_ms: float | None = None
    layers: int | None = None  # a hash of their names
    drift: float | None = None
    problems: dict[str, str] = field(default_factory=dict)  # its warnings, by code

    @property
    def title(self) -> str:
        """Its name in messages. The runs of two temporary databases may share their names."""
        return self.side.prefix + self.name

    @property
    def failure(self) -> str:
        """Why it failed, as a phrase."""
        return self.problems.get("run_failed", "no reason logged").rstrip(".")


def load(*sides: Side) -> list[list[ComparedRun]]:
    """Load the runs of each side."""
    found = [_runs(side) for side in sides]
    by_database: dict[Database, dict[str, ComparedRun]] = {}
    for runs in found:
        known = by_database.setdefault(runs[0].side.database, {})
        if both := [run.title for run in runs if run.name in known]:
            raise LogpipeError(
                f"{sides[0].name} and {sides[1].name} share {counted(len(both), 'run')}, such as "
                f"{both[0]}. Give both sides the same key with different values."
            )
        known.update((run.name, run) for run in runs)
    for database, known in by_database.items():
        either = " OR ".join(f"({side.condition})" for side in sides if side.database is database)
        chosen = f"run IN (SELECT run FROM runs WHERE {either})"
        for run, names in database.execute(_LAYER_NAMES.format(chosen=chosen)):
            known[run].layers = names
        _add_problems(database, known, chosen)
        _add_drift(database, known, chosen)
    complete_labels([run for runs in found for run in runs])
    return found


def label_keys(sides: Sequence[Side]) -> set[str]:
    sql = "SELECT DISTINCT unnest(map_keys(labels)) FROM runs"
    return {key for side in sides for (key,) in side.database.execute(sql)}


def _runs(side: Side) -> list[ComparedRun]:
    facts = side.database.execute(
        f"SELECT delegation, duration_ms FROM runs WHERE {side.condition} ORDER BY run"
    )
    shared = attrgetter(*(each.name for each in fields(MeasuredRun)))
    return [
        ComparedRun(*shared(run), side=side, delegation=delegation, duration_ms=duration_ms)
        for run, (delegation, duration_ms) in zip(
            load_runs(side.database, side.condition), facts, strict=True
        )
    ]


def _add_problems(database: Database, runs: Mapping[str, ComparedRun], chosen: str) -> None:
    for run, code, message in database.execute(
        f"SELECT run, code, min(message) FROM problems WHERE severity <> 'info' AND {chosen} "
        "GROUP BY ALL ORDER BY ALL"
    ):
        runs[run].problems[code] = message


def _add_drift(database: Database, runs: Mapping[str, ComparedRun], chosen: str) -> None:
    watched = [f"kind = 'path' AND metric = 'latency' AND {chosen}"]
    if any(run.layers is not None and not run.passes for run in runs.values()):
        watched.append(_SLOWEST_LAYER.format(chosen=chosen))
    for series in watched:
        for run, drift in database.execute(_DRIFT.format(series=series)):
            runs[run].drift = drift
