"""`top`: the slowest layers or groups, or the steps that hold the most memory."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from logpipe.analysis.layers.blocks import OTHER
from logpipe.analysis.layers.details import Part, PeakTensor, load_parts, load_peaks
from logpipe.analysis.layers.groups import Grouping, GroupLike, LayerGroup
from logpipe.analysis.layers.profiles import (
    ALL,
    MEMBERS,
    Layer,
    Profile,
    gmacs_per_second,
    load_profiles,
)
from logpipe.errors import UsageError
from logpipe.store.database import Database
from logpipe.store.selection import Where, selected

By = Literal["time", "memory"]


@dataclass(frozen=True, slots=True)
class TimeRow:
    """A layer, or a group of them. It is ranked by `steady_ms`, which leaves out a warm-up."""

    rank: int
    position: int | None
    layer: str
    kind: str
    op_type: str | None
    mean_ms: float | None
    share: float | None
    steady_ms: float | None
    layers: int = 1
    model_layer: str | None = None
    shape: list[int | None] | None = None
    dtype: str | None = None
    weight_dtype: str | None = None
    macs: int | None = None
    gmacs_per_second: float | None = None


@dataclass(frozen=True, slots=True)
class MemoryRow:
    rank: int
    step: int | None
    layer: str
    op_type: str | None
    bytes: float
    share: float | None


@dataclass(frozen=True, slots=True)
class Ranking:
    """Runs of one configuration that have the same layers, ranked together by their medians."""

    runs: Sequence[str]
    source: str
    model: str | None
    builds: int
    devices: int
    rows: Sequence[TimeRow | MemoryRow] = ()
    parts: Sequence[Part] = ()
    peak: Sequence[PeakTensor] = ()
    """These two are filled by `with_details`."""


_POOLS = """
SELECT list(run ORDER BY run) AS runs, source, identity_labels['model'] AS model,
    count(DISTINCT build), count(DISTINCT device)
FROM (
    SELECT run, sum(hash({identity})) AS layers FROM {ranked} WHERE {chosen} GROUP BY run
)
JOIN _logpipe.run_configurations USING (run)
GROUP BY source, model, configuration, status = 'failed', layers, {apart}
ORDER BY source, model, runs[1]"""
_MEMORY = f"""
WITH members AS ({MEMBERS}),
layers AS (
    SELECT *, row_number() OVER (PARTITION BY run, layer ORDER BY step) AS nth
    FROM top_memory(1e18) JOIN members USING (run)
)
SELECT
    number,
    row_number() OVER (
        PARTITION BY number ORDER BY median(bytes) DESC, median(layers.rank), layer, nth
    ) AS place,
    min(step), layer, op_type, median(bytes), median(share)
FROM layers
GROUP BY number, layer, op_type, nth
QUALIFY place <= ?
ORDER BY number, place"""


def top(
    database: Database,
    *,
    k: int = 10,
    by: By = "time",
    per_run: bool = False,
    group: GroupLike = None,
    where: Where | None = None,
) -> list[Ranking]:
    """Rank the layers of the chosen runs. With `group`, what is past the first `k` is `other`."""
    grouping = Grouping.parse(group)
    if k < 1 or by not in ("time", "memory"):
        raise UsageError("top takes a k of 1 or more, and ranks by time or by memory.")
    if grouping and by == "memory":
        raise UsageError("--group adds up time. Steps share their memory, so it cannot be added.")
    pools = _POOLS.format(
        ranked="_logpipe.layer_time" if by == "time" else "top_memory(1e18)",
        # A layer on another execution provider, which its note names, is another layer.
        identity="layer, op_type, if(note LIKE '%Provider', note, '')" if by == "time" else "layer",
        chosen=selected(database, where),
        apart="run" if per_run else "source",
    )
    rankings = [Ranking(*row) for row in database.execute(pools)]
    sets = [ranking.runs for ranking in rankings]
    rows: Sequence[Sequence[TimeRow | MemoryRow]]
    if by == "memory":
        rows = _memory_rows(database, sets, k)
    elif grouping:
        rows = [_group_rows(each, grouping, k) for each in load_profiles(database, sets)]
    else:
        profiles = load_profiles(database, sets, slowest=k)
        rows = [sorted(map(_layer_row, each), key=lambda row: row.rank) for each in profiles]
    return [replace(ranking, rows=rows[number]) for number, ranking in enumerate(rankings)]


def with_details(database: Database, rankings: Sequence[Ranking], by: By) -> list[Ranking]:
    """Add the parts of an inference to rankings by time, or else the tensors at the peak."""
    sets = [ranking.runs for ranking in rankings]
    if by == "time":
        parts = load_parts(database, sets)
        return [replace(each, parts=own) for each, own in zip(rankings, parts, strict=True)]
    peaks = load_peaks(database, sets)
    return [replace(each, peak=own) for each, own in zip(rankings, peaks, strict=True)]


def as_rows(rankings: Sequence[Ranking]) -> list[dict[str, Any]]:
    """Flatten rankings, as `--format json` prints them. `run` is the first of the `runs`."""
    return [
        {"run": each.runs[0], "runs": len(each.runs), "source": each.source, "model": each.model}
        | asdict(row)
        for each in rankings
        for row in each.rows
    ]


def _memory_rows(
    database: Database, sets: Sequence[Sequence[str]], k: int
) -> list[list[MemoryRow]]:
    rows: list[list[MemoryRow]] = [[] for _ in sets]
    for number, *row in database.execute(_MEMORY, [json.dumps(sets), min(k, ALL)]):
        rows[number].append(MemoryRow(*row))
    return rows


def _layer_row(layer: Layer) -> TimeRow:
    fields = {key: value for key, value in layer._asdict().items() if key in TimeRow.__slots__}
    rate = gmacs_per_second(layer.macs, layer.steady_ms)
    return TimeRow(layer=layer.name, gmacs_per_second=rate, **fields)


def _group_rows(profile: Profile, grouping: Grouping, k: int) -> list[TimeRow]:
    # An element's share follows its total time, as elements see different numbers of buffers.
    by_time = all(layer.steady_ms is not None and layer.kind != "element" for layer in profile)

    def weight(layers: Sequence[Layer]) -> float:
        return sum((layer.steady_ms if by_time else layer.share) or 0 for layer in layers)

    [groups] = grouping.apply([profile])
    named = sorted((each for each in groups if each.name != OTHER), key=lambda g: -weight(g.layers))
    shown = {each.name for each in named[:k]}
    rest = tuple(layer for each in groups if each.name not in shown for layer in each.layers)
    groups = named[:k] + ([LayerGroup(OTHER, rest)] if rest else [])
    whole = weight(profile)
    return [
        TimeRow(
            rank,
            position=None,
            layer=each.name,
            kind="group",
            op_type=each.name if grouping.by == "op" and each.name != OTHER else None,
            mean_ms=each.mean_ms,
            share=weight(each.layers) / whole if whole else None,
            steady_ms=each.steady_ms,
            layers=len(each.layers),
            macs=each.macs,
            gmacs_per_second=gmacs_per_second(each.macs, each.steady_ms),
        )
        for rank, each in enumerate(groups, 1)
    ]
