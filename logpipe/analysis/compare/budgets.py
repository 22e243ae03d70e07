"""Budgets from `--limits`: absolute bounds, which need no baseline."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, geometric_mean

from logpipe.analysis.compare.checks import check_on
from logpipe.analysis.compare.evidence import ComparedRun
from logpipe.analysis.compare.limits_file import LimitEntry
from logpipe.analysis.compare.pairing import Group
from logpipe.analysis.compare.result import Check
from logpipe.analysis.configurations import P90_PASSES, layer_sum, usable
from logpipe.analysis.titles import metric_title
from logpipe.model.metrics import METRICS, MetricKey
from logpipe.store.selection import among
from logpipe.text import quantity


def check(limit: LimitEntry, groups: Sequence[Group], warnings: list[str]) -> list[Check]:
    """Hold each device's candidate runs to a budget."""
    bounds = {"at least": limit.min, "at most": limit.max}
    unit = METRICS[limit.metric].unit
    budget = " and ".join(f"{w} {quantity(v, unit)}" for w, v in bounds.items() if v is not None)
    covered = [
        (group, cell, runs)
        for group in groups
        for cell in group.cells
        if (runs := [run for run in usable(cell.candidate) if limit.covers(run)])
    ]
    if not covered:
        warnings.append(f"{limit} matches no candidate run, so its budget was not checked.")
        return []
    every_run = [run for _, _, runs in covered for run in runs]
    by_run = _missed_deadlines(every_run, limit.deadline) if limit.deadline else None

    checks, seen, unmeasured, short = [], [], [], []
    for group, cell, runs in covered:
        if not (values := _values(runs, limit, by_run)):
            unmeasured.append(runs[0])
        for key, found in values.items():
            value = geometric_mean(found) if unit != "share" and min(found) > 0 else fmean(found)
            seen.append(value)
            short += [run for run in runs if run.passes.get(key.name, P90_PASSES) < P90_PASSES]
            if _beyond(value, limit):
                title = _title(limit, key.name, with_name=len(values) > 1 or bool(limit.name))
                message = f"{title} is {quantity(value, unit)}, and its budget is {budget}"
                checks.append(check_on(group, cell, "budget", "regression", message))
    title = _title(limit, limit.name or "", with_name=bool(limit.name))
    if not seen:
        message = f"{title} was not measured, and its budget is {budget}"
        return [Check(None, limit.where, None, "budget", "inconclusive", message)]
    if unmeasured:
        warnings.append(f"{limit} could not be checked on runs such as {unmeasured[0].title}.")
    if short and limit.metric in ("latency_p90", "latency_p99"):
        warnings.append(f"{limit} rests on under {P90_PASSES} samples in {short[0].title}.")
    nearest = quantity(max(seen) if limit.max is not None else min(seen), unit)
    message = f"{title} is {nearest} at worst, and its budget is {budget}"
    return checks or [Check(None, limit.where, None, "budget", "pass", message)]


def _title(limit: LimitEntry, name: str, *, with_name: bool) -> str:
    title = metric_title(limit.metric, name, with_name=with_name)
    return f"{title} ({quantity(limit.deadline, 'ms')})" if limit.deadline else title


def _missed_deadlines(
    runs: Sequence[ComparedRun], deadline_ms: float
) -> dict[str, dict[MetricKey, float]]:
    """Count, for each run and path, the share of passes that took longer than the deadline."""
    found: dict[str, dict[MetricKey, float]] = defaultdict(dict)
    for run, path, share in runs[0].side.database.execute(
        f"SELECT run, name, avg((value > {deadline_ms})::INTEGER) FROM samples "
        "WHERE kind = 'path' AND metric = 'latency' "
        f"AND {among(run.name for run in runs)} GROUP BY ALL"
    ):
        found[run][MetricKey("missed_deadline", path)] = share
    return found


def _values(
    runs: Sequence[ComparedRun],
    limit: LimitEntry,
    by_run: dict[str, dict[MetricKey, float]] | None,
) -> dict[MetricKey, list[float]]:
    values = defaultdict(list)
    layers = layer_sum(runs)
    for run in runs:
        for key, value in (run.values if by_run is None else by_run[run.name]).items():
            if limit.is_about(key) and (key.metric != layers.metric or key == layers):
                values[key].append(value)
    return values


def _beyond(value: float, limit: LimitEntry) -> bool:
    rounding = 1e-12 * value  # a value of exactly the budget is within it
    over = limit.max is not None and value - rounding > limit.max
    return over or (limit.min is not None and value + rounding < limit.min)
