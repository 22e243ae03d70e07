"""A configuration's runs as arrays of builds by devices, which is what the detector takes."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from logpipe.analysis.configurations import MeasuredRun, gated_metrics, layer_sum
from logpipe.analysis.history.level_model import Floats
from logpipe.analysis.layers.names import LayerKey
from logpipe.model.metrics import LAYER_MEDIANS, MetricKey, metric_named
from logpipe.store.database import Database

_LAYERS = """
    WITH numbered AS (
        SELECT *, row_number() OVER (PARTITION BY run, layer ORDER BY position, kind) AS nth
        FROM _logpipe.layer_time
        WHERE steady_ms IS NOT NULL AND run IN (SELECT run FROM runs WHERE {condition})
    ),
    by_run AS (
        SELECT
            run, list((layer, nth)) AS names,
            list(steady_ms) AS means, list(coalesce(p50_ms, steady_ms)) AS medians
        FROM numbered GROUP BY run
    )
    SELECT names, list((run, means, medians)) FROM by_run GROUP BY names"""
_MEDIAN_GAP_TO_SD = 1.048  # from the median distance between two normal values


class RunLayers(NamedTuple):
    names: tuple[LayerKey, ...]
    means: list[float]
    medians: list[float]


def load_layers(database: Database, condition: str) -> dict[str, RunLayers]:
    """Load the layers' times of the runs that meet a condition on the view `runs`, by run."""
    found = {}
    for names, runs in database.execute(_LAYERS.format(condition=condition)):
        shared = tuple(names)
        found.update({run: RunLayers(shared, means, medians) for run, means, medians in runs})
    return found


def searched_metrics(runs: Sequence[MeasuredRun]) -> list[MetricKey]:
    """List the gated metrics, and the sum of the layers' medians where the runs have it.

    Stalls blur a median latency far more than they blur each layer's median, so that sum can show
    a change in one layer which the latency hides.
    """
    keys = gated_metrics(runs)
    medians = layer_sum(runs) == LAYER_MEDIANS and any(LAYER_MEDIANS in run.values for run in runs)
    return [*keys, LAYER_MEDIANS] if medians and LAYER_MEDIANS not in keys else keys


class Grid:
    """Runs by build and device. `order` gives each build's place."""

    def __init__(self, runs: Sequence[MeasuredRun], order: Mapping[str, int]) -> None:
        self.runs = runs
        self.builds = tuple(sorted({run.build or "" for run in runs}, key=order.__getitem__))
        self.devices = tuple(sorted({run.device for run in runs}, key=lambda name: name or ""))
        rows = {build: row for row, build in enumerate(self.builds)}
        columns = {device: column for column, device in enumerate(self.devices)}
        self.cells: dict[tuple[int, int], list[MeasuredRun]] = defaultdict(list)
        for run in runs:
            self.cells[rows[run.build or ""], columns[run.device]].append(run)

    def logarithms(self, key: MetricKey) -> tuple[Floats, Floats]:
        """Return the median of each cell's scores, and its standard error from the repeats."""
        score = metric_named(key.metric).score
        values = np.full((len(self.builds), len(self.devices)), np.nan)
        counts = np.ones_like(values)
        gaps: list[list[float]] = [[] for _ in self.devices]
        for cell, runs in self.cells.items():
            if scores := [score(v) for run in runs if 0 < (v := run.values.get(key, 0)) < math.inf]:
                values[cell], counts[cell] = median(scores), len(scores)
                gaps[cell[1]] += (abs(a - b) for a, b in pairwise(scores))
        noise = [_MEDIAN_GAP_TO_SD * median(each) if each else 0.0 for each in gaps]
        return values, noise / np.sqrt(counts)

    def layer_times(self, layers: Mapping[str, RunLayers]) -> tuple[list[LayerKey], Floats | None]:
        """Return the layers' names, and their ms by build, device and layer: 0 where absent."""
        sets = dict.fromkeys(layers[run.name].names for run in self.runs if run.name in layers)
        names = sorted({name for each in sets for name in each})
        if not names:
            return [], None
        place = {name: at for at, name in enumerate(names)}
        places = {each: np.array([place[name] for name in each]) for each in sets}
        medians = layer_sum(self.runs) == LAYER_MEDIANS
        times = np.zeros((len(self.builds), len(self.devices), len(names)))
        for cell, runs in self.cells.items():
            if timed := [layers[run.name] for run in runs if run.name in layers]:
                rows = np.zeros((len(timed), len(names)))
                for row, each in zip(rows, timed, strict=True):
                    row[places[each.names]] = each.medians if medians else each.means
                rows.sort(axis=0)
                times[cell] = (rows[len(rows) // 2] + rows[(len(rows) - 1) // 2]) / 2
        return names, times

    def around(self, build: int, device: int) -> tuple[MeasuredRun, MeasuredRun]:
        """Return a device's last run before a build, and its first from that build on."""
        ran = [row for row in range(len(self.builds)) if (row, device) in self.cells]
        before, after = max(r for r in ran if r < build), min(r for r in ran if r >= build)
        return self.cells[before, device][0], self.cells[after, device][0]
