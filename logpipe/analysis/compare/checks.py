"""Verdicts that need no statistics: runs that now fail, lost delegates, and budgets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import geometric_mean

from logpipe.analysis.compare.evidence import Key, Run
from logpipe.analysis.compare.limits_file import Limit
from logpipe.analysis.compare.metrics import METRICS, P90_SAMPLES, Measured, layer_sum
from logpipe.analysis.compare.pairing import Cell, Group, usable
from logpipe.analysis.compare.result import Check, CheckKind, Verdict
from logpipe.analysis.compare.wording import amount, metric_title

_TAKEN = {"failed": 0, "none": 0, "partial": 1, "full": 2}  # how much of the model a delegate took


def breakages(group: Group, figures: Sequence[Measured]) -> Iterator[Check]:
    """What the baseline did on a device, and the candidate no longer does."""
    for cell in group.paired:
        old, new = usable(cell.baseline), usable(cell.candidate)
        if message := _new_failure(cell):
            yield _check(group, cell, "failure", "regression", message)
        if message := _lost_delegate(old, new):
            yield _check(group, cell, "delegate", "regression", message)
        for each in figures:
            if cell not in each.pairs and (message := _unbounded(each, old, new)):
                yield _check(group, cell, "measurement", "regression", message)
        if new and _timed(old) and not _timed(new):
            message = f"no timing, unlike the baseline ({new[0].name})"
            yield _check(group, cell, "measurement", "inconclusive", message)


def budgets(limit: Limit, groups: Sequence[Group], warnings: list[str]) -> list[Check]:
    """Hold each device's candidate runs to a budget, whether or not they have a baseline."""
    bounds = {"at least": limit.min, "at most": limit.max}
    unit = METRICS[limit.metric].unit
    budget = " and ".join(f"{w} {amount(v, unit)}" for w, v in bounds.items() if v is not None)
    covered = [
        (group, cell, runs)
        for group in groups
        for cell in group.cells
        if (runs := [run for run in usable(cell.candidate) if limit.covers(run)])
    ]
    if not covered:
        warnings.append(f"{limit} matches no candidate run, so its budget was not checked.")
        return []

    checks, seen, unmeasured, short = [], [], [], []
    for group, cell, runs in covered:
        if not (values := _values(runs, limit.metric)):
            unmeasured.append(runs[0])
        for key, found in values.items():
            seen.append(value := geometric_mean(found) if min(found) > 0 else max(found))
            short += [run for run in runs if run.passes.get(key.name, P90_SAMPLES) < P90_SAMPLES]
            if _beyond(value, limit):
                title = metric_title(*key, with_name=len(values) > 1)
                message = f"{title} is {amount(value, unit)}, and its budget is {budget}"
                checks.append(_check(group, cell, "budget", "regression", message))
    title = metric_title(limit.metric, "")
    if not seen:
        message = f"{title} was not measured, and its budget is {budget}"
        return [Check(None, limit.where, None, "budget", "inconclusive", message)]
    if unmeasured:
        warnings.append(f"{limit} could not be checked on runs such as {unmeasured[0].name}.")
    if short and limit.metric == "latency_p90":
        warnings.append(f"{limit} rests on under {P90_SAMPLES} samples in {short[0].name}.")
    nearest = amount(max(seen) if limit.max is not None else min(seen), unit)
    message = f"{title} is {nearest} at worst, and its budget is {budget}"
    return checks or [Check(None, limit.where, None, "budget", "pass", message)]


def _check(group: Group, cell: Cell, kind: CheckKind, verdict: Verdict, message: str) -> Check:
    return Check(group.source, group.labels, cell.device or None, kind, verdict, message)


def _new_failure(cell: Cell) -> str | None:
    failed = [run for run in cell.candidate if run.status == "failed"]
    worked = len(usable(cell.baseline))
    # Where the baseline fails now and then too, only failing every time is news.
    if failed and (worked == len(cell.baseline) or (worked and not usable(cell.candidate))):
        reason = failed[0].problems.get("run_failed", "no reason logged").rstrip(".")
        total = len(cell.candidate)
        share = f"{len(failed)} of {total} runs" if total > 1 else "the run"
        return f"{share} failed ({failed[0].name}: {reason})"
    return None


def _lost_delegate(old: Sequence[Run], new: Sequence[Run]) -> str | None:
    def least(runs: Sequence[Run]) -> Run | None:
        told = [run for run in runs if run.delegation]
        return min(told, key=lambda run: _TAKEN[run.delegation or ""], default=None)

    before, after = least(old), least(new)
    if not (old and after and after.delegation):
        return None
    asked = after.labels.get("delegate")
    name = f"{asked} delegate" if asked and asked != "cpu" else "delegate"
    taken = _TAKEN[after.delegation]
    if asked != old[0].labels.get("delegate"):
        # Two delegates need not take the same part, but one that took nothing was never measured.
        lost = not taken
    else:
        lost = bool(before and taken < _TAKEN[before.delegation or ""])
    if not lost:
        return None
    return f"{name} now takes only part of the model" if taken else f"{name} not applied"


def _unbounded(measured: Measured, old: Sequence[Run], new: Sequence[Run]) -> str | None:
    """A change to or from zero has no ratio, but these two are plainly worse."""
    key, metric = measured.key, measured.metric
    before, after = ([r.values[key] for r in runs if key in r.values] for runs in (old, new))
    if before and after:
        stopped = metric.higher_is_better and max(before) > 0
        if stopped or (metric.exact and max(after) > 0):
            was, now = amount(max(before), metric.unit), amount(max(after), metric.unit)
            return f"{metric_title(*key)} went from {was} to {now}"
    return None


def _timed(runs: Sequence[Run]) -> bool:
    return any(not key.metric.startswith("memory_") for run in runs for key in run.values)


def _values(runs: Sequence[Run], metric: str) -> dict[Key, list[float]]:
    values = defaultdict(list)
    layers = layer_sum(runs)
    for run in runs:
        for key, value in run.values.items():
            if key.metric == metric and (metric != layers.metric or key == layers):
                values[key].append(value)
    return values


def _beyond(value: float, limit: Limit) -> bool:
    rounding = 1e-12 * value  # a value of exactly the budget is within it
    over = limit.max is not None and value - rounding > limit.max
    return over or (limit.min is not None and value + rounding < limit.min)
