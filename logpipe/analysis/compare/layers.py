"""Where the time went: changes per layer that add up to the group's change. They never gate."""

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from logpipe.analysis.compare.evidence import ComparedRun
from logpipe.analysis.compare.measured import Measured
from logpipe.analysis.compare.pairing import Group
from logpipe.analysis.compare.result import LayerChange
from logpipe.analysis.configurations import usable
from logpipe.analysis.layers.changes import layer_changes
from logpipe.analysis.layers.groups import Grouping
from logpipe.analysis.layers.profiles import Layer, Profile, load_profiles
from logpipe.model.metrics import TYPICAL_LATENCY


class _WeightedRuns(NamedTuple):
    """One side's profiled runs on a device, and the weight of their times in the fleet's."""

    runs: tuple[ComparedRun, ...]
    weight: float


class _Timed(NamedTuple):
    delta_ms: float
    baseline: list[_WeightedRuns]
    candidate: list[_WeightedRuns]


def explain(
    figures: Mapping[Group, Sequence[Measured]], grouping: Grouping | None = None
) -> list[LayerChange]:
    """Explain the change of each group's path that moved most."""
    timed = {}
    for group, measured in figures.items():
        times = [each for each in measured if each.key.metric in (*TYPICAL_LATENCY, "layer_time")]
        if paths := [found for each in times if (found := _weigh(each))]:
            timed[group] = max(paths, key=lambda path: abs(path.delta_ms))
    profiles = _load([d for each in timed.values() for d in (*each.baseline, *each.candidate)])
    rows: list[LayerChange] = []
    for group, (delta_ms, *sides) in timed.items():
        old, new = (_over_fleet(side, profiles) for side in sides)
        rows += _rows(group, delta_ms, old, new, grouping)
    return sorted(
        rows, key=lambda row: (row.status == "unexplained", -abs(row.delta_ms), row.layer)
    )


def _weigh(measured: Measured) -> _Timed | None:
    def profiled(runs: Sequence[ComparedRun]) -> tuple[ComparedRun, ...]:
        return tuple(run for run in usable(runs) if run.layers is not None)

    devices = [
        (pair, old, new)
        for cell, pair in measured.pairs.items()
        if (old := profiled(cell.baseline)) and (new := profiled(cell.candidate))
    ]
    if not devices:
        return None
    before = fmean([pair.baseline.mean for pair, _, _ in devices])
    after = fmean([pair.candidate.mean for pair, _, _ in devices])
    timed = _Timed(math.exp(after) - math.exp(before), [], [])
    for pair, old, new in devices:
        # The fleet's figure is a geometric mean. These weights bring each device's milliseconds
        # to its scale, so that the parts add up and a slow device does not drown the others.
        weight = _logarithmic_mean(before, after) / len(devices)
        weight /= _logarithmic_mean(pair.baseline.mean, pair.candidate.mean)
        timed.baseline.append(_WeightedRuns(old, weight))
        timed.candidate.append(_WeightedRuns(new, weight))
    return timed


def _logarithmic_mean(log_a: float, log_b: float) -> float:
    """Compute the factor that turns a difference of logarithms into that of the values."""
    gap = abs(log_b - log_a)
    return math.exp(max(log_a, log_b)) * (-math.expm1(-gap) / gap if gap else 1.0)


def _load(devices: Sequence[_WeightedRuns]) -> dict[_WeightedRuns, Profile]:
    profiles: dict[_WeightedRuns, Profile] = {}
    for database in {device.runs[0].side.database for device in devices}:
        own = [device for device in devices if device.runs[0].side.database is database]
        names = [[run.name for run in device.runs] for device in own]
        profiles.update(zip(own, load_profiles(database, names), strict=True))
    return profiles


def _over_fleet(
    devices: Sequence[_WeightedRuns], profiles: Mapping[_WeightedRuns, Profile]
) -> Profile:
    layers: dict[tuple[str, int], Layer] = {}
    totals: dict[tuple[str, int], float] = {}
    for device in devices:
        for layer in profiles[device]:
            if layer.steady_ms is not None:
                key = layer.name, layer.nth
                layers.setdefault(key, layer)
                totals[key] = totals.get(key, 0) + device.weight * layer.steady_ms
    return [layer._replace(steady_ms=totals[key]) for key, layer in layers.items()]


def _rows(
    group: Group, delta_ms: float, old: Profile, new: Profile, grouping: Grouping | None
) -> Iterator[LayerChange]:
    changes = layer_changes(old, new, grouping)
    for change in changes:
        before, after = change.before_ms, change.after_ms
        yield LayerChange(
            group.source,
            group.labels,
            change.layer,
            _tidy(change.delta_ms),
            "added" if before is None else "removed" if after is None else "matched",
            before,
            after,
            inferred=change.inferred,
            baseline_layers=change.was,
            work=change.work,
            baseline_macs=change.before_macs,
            candidate_macs=change.after_macs,
        )
    rest = delta_ms - math.fsum(change.delta_ms for change in changes)
    yield LayerChange(group.source, group.labels, "unexplained", _tidy(rest), "unexplained")


def _tidy(ms: float) -> float:
    """Round, so that equal times show no change whatever the order in which they were added."""
    return round(ms, 9) or 0.0
