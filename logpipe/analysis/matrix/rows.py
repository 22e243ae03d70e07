"""The figures of a matrix, and the best of each row."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

from logpipe.analysis.configurations import MeasuredRun
from logpipe.analysis.layers.blocks import OTHER
from logpipe.analysis.layers.groups import Grouping
from logpipe.analysis.layers.profiles import load_profiles
from logpipe.analysis.matrix.columns import ColumnRuns
from logpipe.analysis.matrix.result import GROUP_TIME, MatrixRow
from logpipe.model.metrics import LAYER_MEANS, METRICS, MetricKey, metric_named
from logpipe.store.database import Database


def metric_rows(columns: Sequence[ColumnRuns]) -> Iterator[MatrixRow]:
    """Make a row for each metric, in the catalogue's order. Medians and means stay apart."""
    runs = [run for column in columns for run in column.runs]
    order = {metric: place for place, metric in enumerate(METRICS)}
    keys = {key for run in runs for key in run.values if not _is_redundant(key, runs)}
    for key in sorted(keys, key=lambda key: (order.get(key.metric, len(order)), key)):
        metric = metric_named(key.metric)
        samples = [[run.values[key] for run in each.runs if key in run.values] for each in columns]
        values = [_typical(column.runs, key) for column in columns]
        row = MatrixRow(key.metric, key.name, metric.unit, values)
        yield _with_best(row, columns, samples, higher_is_better=metric.higher_is_better)


def group_rows(
    database: Database, columns: Sequence[ColumnRuns], grouping: Grouping
) -> Iterator[MatrixRow]:
    """Make a row for all layers together, and then one for each group, the slowest first."""
    profiled = [
        [run.name for run in column.runs if any(key.metric == "layer_time" for key in run.values)]
        for column in columns
    ]
    grouped = grouping.apply(load_profiles(database, profiled))
    times = [{group.name: group.steady_ms for group in groups} for groups in grouped]
    longest = {name: max(each.get(name) or 0 for each in times) for own in times for name in own}
    if any(longest.values()):
        totals = [sum(filter(None, each.values())) or None for each in times]
        yield _with_best(MatrixRow(*LAYER_MEANS, "ms", totals), columns, [[] for _ in columns])
    for name in sorted(longest, key=lambda name: (name == OTHER, -longest[name], name)):
        row = MatrixRow(GROUP_TIME, name, "ms", [each.get(name) for each in times])
        # What is left over is other layers in each column, so it has no best.
        yield row if name == OTHER else _with_best(row, columns, [[] for _ in columns])


def _is_redundant(key: MetricKey, runs: Sequence[MeasuredRun]) -> bool:
    if key.metric == "latency_mean":
        p50 = MetricKey("latency_p50", key.name)
        return all(p50 in run.values for run in runs if key in run.values)
    if key.metric == "dropped":
        return not any(run.values.get(key) for run in runs)
    return key.metric in ("layer_time", "latency_p99")  # `group_rows` adds up the layers


def _typical(runs: Sequence[MeasuredRun], key: MetricKey) -> float | None:
    """Take the median over devices and builds, so that one with more repeats weighs no more."""
    places: dict[tuple[str | None, str | None], list[float]] = defaultdict(list)
    for run in runs:
        if key in run.values:
            places[run.device, run.build].append(run.values[key])
    return median(map(median, places.values())) if places else None


def _with_best(
    row: MatrixRow,
    columns: Sequence[ColumnRuns],
    samples: Sequence[Sequence[float]],
    *,
    higher_is_better: bool = False,
) -> MatrixRow:
    ranked = sorted(
        ((value, at) for at, value in enumerate(row.values) if value and columns[at].competes),
        reverse=higher_is_better,
    )
    lossless = row.unit == "share" and 0 in row.values  # which leaves no margin to state
    if len(ranked) < 2 or ranked[0][0] == ranked[1][0] or lossless:
        return row
    (best, winner), (second, runner_up) = ranked[:2]
    own, other = samples[winner], samples[runner_up]
    overlap = bool(own and other) and min(own) <= max(other) and min(other) <= max(own)
    return replace(row, best=winner, margin=abs(second / best - 1), within_noise=overlap)
