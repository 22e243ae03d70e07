"""The baseline of `check`: for each device, the steady stretch of builds before the candidate."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import median

import numpy as np

from logpipe.analysis.compare.evidence import ComparedRun
from logpipe.analysis.compare.pairing import DeviceRuns, Group
from logpipe.analysis.configurations import gated_metrics, usable
from logpipe.analysis.history.detector import detect
from logpipe.analysis.history.grid import Grid, RunLayers, searched_metrics
from logpipe.analysis.history.level_model import Floats
from logpipe.analysis.history.series import SETTLED_BUILDS, robust_noise
from logpipe.model.metrics import MetricKey, metric_named

STRETCH_BUILDS = 10  # at most
RECENT_BUILDS = 3  # what none of this many builds measured is retired, and no longer expected
OUTLIER_Z = 4.0
LEAST_OUTLIER = 0.02


def narrow_to_steady(
    group: Group, order: Mapping[str, int], layers: Mapping[str, RunLayers]
) -> bool:
    """Cut each cell's baseline down to its steady stretch. Return whether the group drifts."""
    runs = usable([run for cell in group.paired for run in cell.baseline])
    if not runs:
        return False
    grid = Grid(runs, order)
    _, times = grid.layer_times(layers)
    steady = np.ones((len(grid.builds), len(grid.devices)), bool)
    drifting = False
    scores = []
    for key in searched_metrics(runs):
        values, errors = grid.logarithms(key)
        scores.append(values)
        in_ms = metric_named(key.metric).unit == "ms"
        for found in detect(values, errors, times if in_ms else None):
            devices = slice(None) if found.shared else list(found.devices)
            if found.kind == "step":
                steady[: found.end, devices] = False
            elif found.kind == "drift":
                steady[: min(found.end, len(steady) - SETTLED_BUILDS), devices] = False
                drifting |= found.size > 0 and found.end == len(steady) - 1
            elif found.size > 0:  # a regression of the last nights is not yet the new normal
                steady[found.end :, devices] = False

    kept = {
        (grid.builds[row], device)
        for column, device in enumerate(grid.devices)
        for row in _stretch(grid, column, steady[:, column].tolist(), scores)
    }
    for cell in group.paired:
        if own := [run for run in usable(cell.baseline) if (run.build, run.device) in kept]:
            own = _still_measured(own, cell, order)
            first = min(order[run.build or ""] for run in own)
            failed = [run for run in cell.baseline if run.status == "failed"]
            cell.baseline = own + [run for run in failed if order[run.build or ""] >= first]
    return drifting


def drop_retired(groups: Sequence[Group], order: Mapping[str, int]) -> list[Group]:
    """Of what the candidate lacks, keep the last build's runs, if that build is recent."""
    recent = list(order)[-RECENT_BUILDS:]
    for group in groups:
        for cell in group.cells:
            if not cell.candidate:
                last = max((run.build or "" for run in cell.baseline), key=order.__getitem__)
                cell.baseline = [r for r in cell.baseline if r.build == last and last in recent]
        group.cells = [cell for cell in group.cells if cell.baseline or cell.candidate]
    return [group for group in groups if group.cells]


def _stretch(grid: Grid, column: int, steady: list[bool], scores: Sequence[Floats]) -> list[int]:
    """Choose a device's last steady builds, without the nights that stand out among them."""
    ran = [row for row in range(len(steady)) if (row, column) in grid.cells]
    rows = [row for row in ran if steady[row]][-STRETCH_BUILDS:] or ran[-1:]
    odd = set()
    for values in scores:
        own = values[:, column]
        if len(measured := [row for row in rows if np.isfinite(own[row])]) >= SETTLED_BUILDS:
            far = max(OUTLIER_Z * robust_noise(own[np.isfinite(own)]), LEAST_OUTLIER)
            level = median(own[measured])
            odd |= {row for row in measured if abs(own[row] - level) > far}
    return [row for row in rows if row not in odd] or rows


def _still_measured(
    runs: list[ComparedRun], cell: DeviceRuns, order: Mapping[str, int]
) -> list[ComparedRun]:
    """Leave out the builds that have a metric which the recent ones have all gone without."""
    by_build: dict[int, set[MetricKey]] = defaultdict(set)
    for run in usable(cell.baseline):
        by_build[order[run.build or ""]].update(run.values)
    recent = {key for build in sorted(by_build)[-RECENT_BUILDS:] for key in by_build[build]}
    retired = set(gated_metrics(runs)) - recent
    return [run for run in runs if retired.isdisjoint(run.values)] or runs
