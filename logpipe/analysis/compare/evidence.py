"""What the public views say about each run of the two sides."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from logpipe.analysis.compare.sides import Side
from logpipe.errors import LogpipeError
from logpipe.store.database import Database
from logpipe.store.selection import literal
from logpipe.text import counted

SLOWEST_PAD = "slowest pad"

# Drift is a line through the logarithms that rises or falls this far, and explains this much.
_DRIFT_CHANGE, _DRIFT_R2, _DRIFT_SAMPLES = 0.1, 0.25, 20

_CHOSEN = "run IN (FROM chosen)"
_LAYERS = f"""
    CREATE TEMP TABLE layers AS
    SELECT run, layer, mean_ms, p50_ms,
        row_number() OVER (PARTITION BY run, layer ORDER BY position, kind) AS nth
    FROM layer_time WHERE {_CHOSEN} AND mean_ms IS NOT NULL"""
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


class Key(NamedTuple):
    metric: str
    name: str


# Sums over a run's layers. Which of them is compared, as `layer_time`, is decided per group.
LAYER_MEDIANS = Key("layer_time", "layer medians")
LAYER_MEANS = Key("layer_time", "layer means")


@dataclass(slots=True, eq=False)
class Run:
    stored_as: str
    side: Side
    source: str
    status: str
    labels: dict[str, str]
    delegation: str | None
    duration_ms: float | None
    values: dict[Key, float] = field(default_factory=dict)
    passes: dict[str, int] = field(default_factory=dict)  # how many were timed, by path
    layers: int | None = None  # a hash of their names
    drift: float | None = None
    problems: dict[str, str] = field(default_factory=dict)  # its warnings, by code

    @property
    def name(self) -> str:
        return self.side.prefix + self.stored_as


def load(base: Side, candidate: Side) -> tuple[list[Run], list[Run]]:
    """The runs of each side. Leaves the temporary table `layers` for `weighted_layers`."""
    found = _runs(base), _runs(candidate)
    by_database: dict[Database, dict[str, Run]] = {}
    for runs in found:
        known = by_database.setdefault(runs[0].side.database, {})
        if both := [run.name for run in runs if run.stored_as in known]:
            raise LogpipeError(
                f"{base.name} and {candidate.name} share {counted(len(both), 'run')}, such as "
                f"{both[0]}. Give both sides the same key with different values."
            )
        known.update((run.stored_as, run) for run in runs)
    for database, known in by_database.items():
        sides = [side for side in (base, candidate) if side.database is database]
        either = " OR ".join(f"({side.condition})" for side in sides)
        database.execute(f"CREATE TEMP TABLE chosen AS SELECT run FROM runs WHERE {either}")
        _add_figures(database, known)
        _add_layers(database, known)
        _add_trouble(database, known)
    return found


def label_keys(sides: Sequence[Side]) -> set[str]:
    sql = "SELECT DISTINCT unnest(map_keys(labels)) FROM runs"
    return {key for side in sides for (key,) in side.database.execute(sql)}


class Weight(NamedTuple):
    run: Run
    group: int
    weight: float
    medians: bool


def weighted_layers(weights: Sequence[Weight]) -> Iterator[tuple[int, str, int, float, bool, bool]]:
    """Group, layer, its order among equal names, its weighted time, and the signs it came with."""
    shape = '[{"run": "VARCHAR", "part": "INTEGER", "weight": "DOUBLE", "medians": "BOOLEAN"}]'
    for database in dict.fromkeys(each.run.side.database for each in weights):
        rows = [
            {"run": run.stored_as, "part": group, "weight": weight, "medians": medians}
            for run, group, weight, medians in weights
            if run.side.database is database
        ]
        yield from database.execute(f"""
            SELECT part, layer, nth, fsum(weight * if(medians, p50_ms, mean_ms)),
                bool_or(weight < 0), bool_or(weight > 0)
            FROM layers JOIN (
                SELECT unnest(from_json({literal(json.dumps(rows))}, '{shape}'), recursive := true)
            ) USING (run)
            GROUP BY ALL""")


def _runs(side: Side) -> list[Run]:
    rows = side.database.execute(
        "SELECT run, source, status, labels, delegation, duration_ms "
        f"FROM runs WHERE {side.condition} ORDER BY run"
    )
    return [Run(name, side, *rest) for name, *rest in rows]


def _add_figures(database: Database, runs: Mapping[str, Run]) -> None:
    for run, name, n, *figures in database.execute(
        f"SELECT run, name, n, p50_ms, mean_ms, p90_ms FROM latency WHERE {_CHOSEN}"
    ):
        for metric, value in zip(
            ("latency_p50", "latency_mean", "latency_p90"), figures, strict=True
        ):
            if value is not None:
                runs[run].values[Key(metric, name)] = value
        if n:
            runs[run].passes[name] = n
    # Which pad is slowest may differ from run to run, so its name is left out.
    for run, name, value in database.execute(
        f"SELECT run, if(bool_or(kind = 'pad'), '{SLOWEST_PAD}', min(name)), min(per_second) "
        "FROM throughput JOIN measures USING (run, name) "
        f"WHERE metric = 'throughput' AND {_CHOSEN} GROUP BY run"
    ):
        runs[run].values[Key("throughput", name)] = value
    for run, kind, value in database.execute(
        f"SELECT run, kind, peak_bytes FROM memory WHERE {_CHOSEN}"
    ):
        runs[run].values[Key(f"memory_{kind}", kind)] = value


def _add_layers(database: Database, runs: Mapping[str, Run]) -> None:
    database.execute(_LAYERS)
    for run, names, means, medians in database.execute(
        "SELECT run, bit_xor(hash(layer, nth)), fsum(mean_ms), "
        "CASE WHEN count(p50_ms) = count(*) THEN fsum(p50_ms) END FROM layers GROUP BY run"
    ):
        runs[run].layers = names
        runs[run].values[LAYER_MEANS] = means
        if medians is not None:
            runs[run].values[LAYER_MEDIANS] = medians


def _add_trouble(database: Database, runs: Mapping[str, Run]) -> None:
    for run, code, message in database.execute(
        f"SELECT run, code, min(message) FROM problems WHERE severity <> 'info' AND {_CHOSEN} "
        "GROUP BY ALL ORDER BY ALL"
    ):
        runs[run].problems[code] = message
    watched = [f"kind = 'path' AND metric = 'latency' AND {_CHOSEN}"]
    if any(run.layers is not None and not run.passes for run in runs.values()):
        watched.append("""metric = 'time' AND (run, name) IN (
            SELECT run, arg_max(layer, mean_ms) FROM layers
            ANTI JOIN (FROM latency WHERE n > 0) USING (run) GROUP BY run)""")
    for series in watched:
        for run, drift in database.execute(_DRIFT.format(series=series)):
            runs[run].drift = drift
