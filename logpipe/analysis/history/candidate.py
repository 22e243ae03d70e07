"""Which runs `check` judges, and which earlier builds it may look at."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from logpipe.analysis.builds import Build, load_builds, order_note
from logpipe.analysis.compare import sides
from logpipe.analysis.compare.sides import Side, SideLike
from logpipe.defaults import PathLike, database_path
from logpipe.errors import LogpipeError
from logpipe.store.database import Database, open_read_only
from logpipe.store.selection import Where, column, condition, selected
from logpipe.text import counted, sql_literal

WINDOW_BUILDS = 30  # of each model on each device

_WINDOW = """run IN (
    SELECT run FROM runs JOIN (SELECT unnest([{names}]) AS name, unnest({places}) AS place)
        ON build = name
    WHERE {condition}
    QUALIFY dense_rank() OVER (PARTITION BY source, model, device ORDER BY place DESC) <= {most}
)"""


@dataclass(frozen=True)
class Sides:
    candidate: Side
    earlier: Side | None
    builds: Sequence[Build]  # those before the candidate, oldest first
    notes: Sequence[str | None] = ()


@contextmanager
def opened(side: SideLike | None, db: PathLike | None, where: Where) -> Iterator[Sides]:
    """Open the newest build, or `side`. A path needs no database, unless one is named."""
    given = {} if side is None else sides.parse(side)
    with ExitStack() as stack:
        if not isinstance(given, Path):
            yield stored_sides(stack.enter_context(open_read_only(db)), given, where)
            return
        stored = db is not None or database_path(db).exists()
        database = stack.enter_context(open_read_only(db)) if stored else None
        candidate = stack.enter_context(sides.from_path(given, [given], {}))
        # The filter may name labels that only the stored runs were given, such as the device.
        own = {k: v for k, v in where.items() if not database or _has(candidate.database, k)}
        selected(candidate.database, own)
        candidate = replace(candidate, condition=condition(own), where=where)
        if database is None:
            yield Sides(candidate, None, [])
            return
        selected(database, where)
        builds = load_builds(database, condition(where))
        names = {build.name for build in load_builds(candidate.database)}
        first = min((at for at, b in enumerate(builds) if b.name in names), default=len(builds))
        earlier = _earlier(database, builds[:first], where)
        yield Sides(candidate, earlier, builds[:first], [order_note(builds[-WINDOW_BUILDS:])])


def stored_sides(database: Database, labels: Mapping[str, str], where: Where) -> Sides:
    """Choose the newest build that has these labels, and the builds before it."""
    if not database.value("SELECT count(*) FROM runs"):
        raise LogpipeError(f"{database.path} holds no run. Store some with `logpipe ingest`.")
    selected(database, where)
    chosen = sides.from_labels(dict(labels), database, where)
    own = load_builds(database, chosen.condition)
    if not own:  # runs without a build are newer than all builds
        name, last = chosen.name or "all runs", None
    else:
        last = own[-1]
        name = ",".join(f"{k}={v}" for k, v in {**labels, "build": last.name}.items())
        chosen = replace(
            chosen, condition=f"{chosen.condition} AND build = {sql_literal(last.name)}"
        )

    def before(scope: Where) -> list[Build]:
        builds = load_builds(database, condition(scope))
        return [build for build in builds if last is None or build.position < last.position]

    # A label that earlier builds have too, such as a device, narrows the baseline as well.
    shared = {k: v for k, v in labels.items() if k != "build" and before({**where, k: v})}
    scope = {**where, **shared}
    builds = before(scope)
    candidate = replace(chosen, name=name, keys=frozenset({"build", *labels} - shared.keys()))
    notes = [order_note([*builds[-WINDOW_BUILDS:], *own[-1:]])]
    unplaced = f"SELECT count(*) FROM runs WHERE build IS NULL AND {condition({**where, **labels})}"
    if last and (count := database.value(unplaced)):
        notes.append(f"Left out {counted(count, 'run')} with no build label.")
    return Sides(candidate, _earlier(database, builds, scope), builds, notes)


def _earlier(database: Database, builds: Sequence[Build], where: Where) -> Side | None:
    if not builds:
        return None
    window = _WINDOW.format(
        names=", ".join(sql_literal(build.name) for build in builds),
        places=[build.position for build in builds],
        condition=condition(where),
        most=WINDOW_BUILDS,
    )
    return Side("earlier builds", database, window, frozenset({"build"}), where=where)


def _has(database: Database, key: str) -> bool:
    return bool(database.value(f"SELECT count({column(key)}) FROM runs"))
