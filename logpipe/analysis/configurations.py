"""Comparable runs and their metrics, as `schemas/core` defines them, for every analysis."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from logpipe.model.metrics import LAYER_MEANS, LAYER_MEDIANS, TYPICAL_LATENCY, MetricKey
from logpipe.store.database import Database

P90_PASSES = 100  # with fewer, the 90th percentile rests on a handful of frames
ASSUMED_LABELS = "Stored before logpipe read some of their labels, and taken to match newer runs"

_R = TypeVar("_R", bound="MeasuredRun")


@dataclass(slots=True, eq=False)
class MeasuredRun:
    name: str
    source: str
    status: str
    device: str | None
    build: str | None
    labels: dict[str, str]
    identity: dict[str, str]
    """The labels that say what ran: all but device, build, repeat and those like commit."""
    configuration: str
    """Equal for comparable runs: the source and `identity`, as text."""
    logged: list[str]
    """The keys of the labels that its log gave."""
    reader_version: int
    labels_assumed: bool = False
    """Stored before its reader learnt a label, and given that of the newer runs."""
    values: dict[MetricKey, float] = field(default_factory=dict)
    passes: dict[str, int] = field(default_factory=dict)
    """How many passes were timed, by latency path."""


@dataclass(slots=True, eq=False)
class Configuration:
    """The runs that differ only in device, build and repeat. Failed runs are among them."""

    source: str
    labels: dict[str, str]
    runs: list[MeasuredRun]


def load_runs(database: Database, condition: str = "true") -> list[MeasuredRun]:
    """Load the runs that meet a condition on the view `runs`, in the order of their names."""
    chosen = f"run IN (SELECT run FROM runs WHERE {condition})"
    runs = {
        row[0]: MeasuredRun(*row)
        for row in database.execute(
            "SELECT run, source, status, device, build, labels, identity_labels, configuration, "
            "map_keys(log_labels), reader_version "
            f"FROM _logpipe.run_configurations WHERE {chosen} ORDER BY run"
        )
    }
    for run, metric, name, value, passes in database.execute(
        "SELECT run, metric, name, value, n FROM _logpipe.run_metrics "
        f"WHERE value IS NOT NULL AND {chosen}"
    ):
        runs[run].values[MetricKey(metric, name)] = value
        if passes:
            runs[run].passes[name] = passes
    complete_labels(runs.values())
    return list(runs.values())


def complete_labels(runs: Iterable[MeasuredRun]) -> None:
    """Put runs that were stored before their reader learnt a label with the newer runs.

    They join a newer configuration only if there is just one that they could belong to.
    """
    by_source: dict[str, list[MeasuredRun]] = defaultdict(list)
    for run in runs:
        by_source[run.source].append(run)
    for own in by_source.values():
        for version in sorted({run.reader_version for run in own}, reverse=True)[1:]:
            known = {key for run in own if run.reader_version <= version for key in run.logged}
            newer = [run for run in own if run.reader_version > version]
            learnt = {key for run in newer for key in run.logged} - known
            homes: dict[frozenset[tuple[str, str]], dict[str, MeasuredRun]] = defaultdict(dict)
            for run in newer:
                as_before = frozenset(
                    item for item in run.identity.items() if item[0] not in learnt
                )
                homes[as_before][run.configuration] = run
            for run in own:
                found = list(homes[frozenset(run.identity.items())].values())
                if run.reader_version == version and len(found) == 1:
                    run.labels_assumed |= run.identity != found[0].identity
                    run.identity, run.configuration = found[0].identity, found[0].configuration


def configurations(runs: Sequence[MeasuredRun]) -> list[Configuration]:
    """Group runs by configuration."""
    found: dict[str, Configuration] = {}
    for run in runs:
        if run.configuration not in found:
            found[run.configuration] = Configuration(run.source, run.identity, [])
        found[run.configuration].runs.append(run)
    return [found[key] for key in sorted(found)]


def usable(runs: Iterable[_R]) -> list[_R]:
    """Leave out failed runs, whose times are those of unfinished work."""
    return [run for run in runs if run.status != "failed"]


def gated_metrics(runs: Sequence[MeasuredRun]) -> list[MetricKey]:
    """Choose the metrics that these runs are judged by, the one that stands for a run first.

    All the runs get the same statistic, so that a median is never set against a mean.
    """
    keys = {key for run in runs for key in run.values}
    gated = list(_latencies(runs, keys))
    timed = [key for key in gated if key.metric in TYPICAL_LATENCY]
    if any(LAYER_MEANS in run.values and run.values.keys().isdisjoint(timed) for run in runs):
        gated.append(layer_sum(runs))
    for prefix in ("throughput", "memory_", "power", "energy"):
        gated += sorted(key for key in keys if key.metric.startswith(prefix))
    return gated


def layer_sum(runs: Sequence[MeasuredRun]) -> MetricKey:
    """Choose medians, which resist a stray slow frame, if every run with layers has them."""
    medians = all(LAYER_MEDIANS in run.values for run in runs if LAYER_MEANS in run.values)
    return LAYER_MEDIANS if medians else LAYER_MEANS


def _latencies(runs: Sequence[MeasuredRun], keys: set[MetricKey]) -> Iterator[MetricKey]:
    for path in sorted({key.name for key in keys if key.metric in TYPICAL_LATENCY}):
        median, mean, p90 = (MetricKey(each, path) for each in (*TYPICAL_LATENCY, "latency_p90"))
        timed = [run for run in runs if median in run.values or mean in run.values]
        yield max(median, mean, key=lambda key: sum(key in run.values for run in timed))
        if all(p90 in run.values and run.passes.get(path, 0) >= P90_PASSES for run in timed):
            yield p90
