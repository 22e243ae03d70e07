"""Where the time went: changes per layer that add up to the group's change. They never gate."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Literal

from logpipe.analysis.compare.evidence import LAYER_MEDIANS, Run, Weight, weighted_layers
from logpipe.analysis.compare.metrics import TYPICAL_LATENCY, Measured, layer_sum
from logpipe.analysis.compare.pairing import Group, usable
from logpipe.analysis.compare.result import LayerChange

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

    sums: list[dict[tuple[str, int], tuple[float, bool, bool]]] = [{} for _ in totals]
    for number, layer, nth, ms, old, new in weighted_layers(weights):
        so_far, was_old, was_new = sums[number].get((layer, nth), (0.0, False, False))
        sums[number][layer, nth] = (so_far + ms, was_old or old, was_new or new)
    rows = [row for found in zip(totals, sums, strict=True) for row in _rows(*found[0], found[1])]
    return sorted(
        rows, key=lambda row: (row.status == "unexplained", -abs(row.delta_ms), row.layer)
    )


def _weigh(measured: Measured, number: int) -> tuple[float, list[Weight]] | None:
    """The change in ms, and the weight of each run's layers in it: negative for the baseline."""

    def layered(runs: Sequence[Run]) -> list[Run]:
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
    group: Group, total: float, sums: Mapping[tuple[str, int], tuple[float, bool, bool]]
) -> Iterator[LayerChange]:
    namesakes = Counter(layer for layer, _ in sums)
    for (layer, nth), (ms, old, new) in sums.items():
        name = f"{layer} #{nth}" if namesakes[layer] > 1 else layer
        yield LayerChange(group.source, group.labels, name, _tidy(ms), _STATUS[old, new])
    rest = total - math.fsum(ms for ms, _, _ in sums.values())
    yield LayerChange(group.source, group.labels, "unexplained", _tidy(rest), "unexplained")


def _tidy(ms: float) -> float:
    """Equal times must show no change, whatever the order in which they were added."""
    return round(ms, 9) or 0.0
