"""Which figures of a group are compared, and each run's value of them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from logpipe.analysis.compare.evidence import LAYER_MEANS, LAYER_MEDIANS, Key, Run
from logpipe.analysis.compare.inference import Pair, Sample
from logpipe.analysis.compare.pairing import Cell, Group, usable

P90_SAMPLES = 100  # with fewer, the 90th percentile rests on a handful of frames


class Metric(NamedTuple):
    unit: str
    higher_is_better: bool = False
    exact: bool = False

    def score(self, value: float) -> float:
        """The logarithm, turned so that higher is worse."""
        return -math.log(value) if self.higher_is_better else math.log(value)

    def value(self, score: float) -> float:
        """The inverse of `score`, without the noise that it leaves in the last digits."""
        return float(f"{math.exp(-score if self.higher_is_better else score):.13g}")

    def change(self, difference: float) -> float:
        """A difference of scores as a share of the baseline: 0.06 is 6% worse."""
        capped = max(-700.0, min(difference, 700.0))  # two wild runs can give any interval
        return -math.expm1(-capped) if self.higher_is_better else math.expm1(capped)

    def difference(self, change: float) -> float:
        """The inverse of `change`."""
        if self.higher_is_better:
            return -math.log1p(-change) if change < 1 else math.inf
        return math.log1p(change)


METRICS = {
    "latency_p50": Metric("ms"),
    "latency_mean": Metric("ms"),
    "latency_p90": Metric("ms"),
    "layer_time": Metric("ms"),
    "throughput": Metric("1/s", higher_is_better=True),
    "memory_arena": Metric("bytes", exact=True),
    **{f"memory_{kind}": Metric("bytes") for kind in ("rss", "pool", "footprint", "app")},
}
TYPICAL_LATENCY = ("latency_p50", "latency_mean")


def metric_named(name: str) -> Metric:
    return METRICS.get(name, Metric("bytes"))  # a reader may bring a new kind of memory


@dataclass(slots=True, eq=False)
class Measured:
    """One figure of one group, on the devices where both sides have it."""

    group: Group
    key: Key
    pairs: dict[Cell, Pair]

    @property
    def metric(self) -> Metric:
        return metric_named(self.key.metric)


def measure(group: Group) -> list[Measured]:
    """Every figure that some run of a paired device has. One without `pairs` is one-sided."""
    cells = [(cell, usable(cell.baseline), usable(cell.candidate)) for cell in group.paired]
    cells = [(cell, old, new) for cell, old, new in cells if old and new]
    runs = [run for _, old, new in cells for run in (*old, *new)]

    def measured(key: Key) -> Measured:
        score = metric_named(key.metric).score
        pairs = {}
        for cell, *sides in cells:
            old, new = (
                [score(value) for run in side if (value := run.values.get(key, 0)) > 0]
                for side in sides
            )
            if old and new:
                pairs[cell] = Pair(Sample.of(old), Sample.of(new))
        return Measured(group, key, pairs)

    keys = {key for run in runs for key in run.values}
    found = [measured(key) for key in _latencies(runs, keys)]
    timed = {cell for each in found for cell in each.pairs}
    if LAYER_MEANS in keys and len(timed) < len(cells):
        found.append(measured(layer_sum(runs)))
    others = [key for key in keys if key.metric.startswith(("throughput", "memory_"))]
    others.sort(key=lambda key: (key.metric != "throughput", key))
    return found + [measured(key) for key in others]


def layer_sum(runs: Sequence[Run]) -> Key:
    """Medians resist a stray slow frame, but a median on one side cannot meet a mean."""
    medians = all(LAYER_MEDIANS in run.values for run in runs if LAYER_MEANS in run.values)
    return LAYER_MEDIANS if medians else LAYER_MEANS


def _latencies(runs: Sequence[Run], keys: set[Key]) -> Iterator[Key]:
    for path in sorted({key.name for key in keys if key.metric in TYPICAL_LATENCY}):
        median, mean, p90 = (Key(metric, path) for metric in (*TYPICAL_LATENCY, "latency_p90"))
        timed = [run for run in runs if median in run.values or mean in run.values]
        yield max(median, mean, key=lambda key: sum(key in run.values for run in timed))
        if all(p90 in run.values and run.passes.get(path, 0) >= P90_SAMPLES for run in timed):
            yield p90
