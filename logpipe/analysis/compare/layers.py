"""Where the time went: changes per layer that add up to the group's change. They never gate."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Literal

from logpipe.analysis.compare.evidence import ComparedRun, Weight, weighted_layers
from logpipe.analysis.compare.measured import Measured
from logpipe.analysis.compare.pairing import Group
from logpipe.analysis.compare.result import LayerChange
from logpipe.analysis.configurations import layer_sum, usable
from logpipe.model.metrics import LAYER_MEDIANS, TYPICAL_LATENCY

_STATUS: Mapping[tuple[bool, bool], Literal["matched", "added", "removed"]] = {
    (True, True): "matched",
    (False, True): "added",
    (True, False): "removed",
}


def explain(figures: Mapping[Group, Sequence[Measured]]) -> list[LayerChange]:
    totals: list[tuple[Group, float]] = []
    weights: list[Weight] = []
    for group, measured in figures.items():
        times = [each for each in measured if each.key.metric in (*TYPICAL_LATENCY, "layer_time")]
        if options := [found for each in times if (found := _weigh(each, len(totals)))]:
            total, own = max(options, key=lambda option: abs(option[0]))  # the path that moved most
            totals.append((group, total))
            weights += own

    sums: list[dict[tuple[str, int], tuple[float | None, float | None]]] = [{} for _ in totals]
    for number, layer, nth, old, new in weighted_layers(weights):
        before, after = sums[number].get((layer, nth), (None, None))
        sums[number][layer, nth] = (before if old is None else old, after if new is None else new)
    rows = [row for found in zip(totals, sums, strict=True) for row in _rows(*found[0], found[1])]
    return sorted(
        rows, key=lambda row: (row.status == "unexplained", -abs(row.delta_ms), row.layer)
    )


def _weigh(measured: Measured, number: int) -> tuple[float, list[Weight]] | None:
    """The change in ms, and the weight of each run's layers in it: negative for the baseline."""

    def layered(runs: Sequence[ComparedRun]) -> list[ComparedRun]:
        return [run for run in usable(runs) if run.layers is not None]

    devices = [
        (pair, old, new)
        for cell, pair in measured.pairs.items()
        if (old := layered(cell.baseline)) and (new := layered(cell.candidate))
    ]
    if not devices:
        return None
    runs = [run for _, old, new in devices for run in (*old, *new)]
    medians = measured.key.metric != "latency_mean" and layer_sum(runs) == LAYER_MEDIANS
    before = fmean([pair.baseline.mean for pair, _, _ in devices])
    after = fmean([pair.candidate.mean for pair, _, _ in devices])
    weights = []
    for pair, old, new in devices:
        # The fleet's figure is a geometric mean. These weights bring each device's milliseconds
        # to its scale, so that the parts add up and a slow device does not drown the others.
        scale = _logarithmic_mean(before, after) / len(devices)
        scale /= _logarithmic_mean(pair.baseline.mean, pair.candidate.mean)
        weights += [Weight(run, number, -scale / len(old), medians) for run in old]
        weights += [Weight(run, number, scale / len(new), medians) for run in new]
    return math.exp(after) - math.exp(before), weights


def _logarithmic_mean(log_a: float, log_b: float) -> float:
    """What a difference of logarithms is multiplied by to give the difference of the values."""
    gap = abs(log_b - log_a)
    return math.exp(max(log_a, log_b)) * (-math.expm1(-gap) / gap if gap else 1.0)


def _rows(
    group: Group, total: float, sums: Mapping[tuple[str, int], tuple[float | None, float | None]]
) -> Iterator[LayerChange]:
    namesakes = Counter(layer for layer, _ in sums)
    for (layer, nth), (old, new) in sums.items():
        name = f"{layer} #{nth}" if namesakes[layer] > 1 else layer
        status = _STATUS[old is not None, new is not None]
        yield LayerChange(
            group.source, group.labels, name, _tidy((new or 0) - (old or 0)), status, old, new
        )
    rest = total - math.fsum((new or 0) - (old or 0) for old, new in sums.values())
    yield LayerChange(group.source, group.labels, "unexplained", _tidy(rest), "unexplained")


def _tidy(ms: float) -> float:
    """Equal times must show no change, whatever the order in which they were added."""
    return round(ms, 9) or 0.0
