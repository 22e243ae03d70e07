"""The values of each compared metric in one group, by device and side."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import median

from logpipe.analysis.compare.evidence import ComparedRun
from logpipe.analysis.compare.inference import Pair, Sample
from logpipe.analysis.compare.pairing import DeviceRuns, Group
from logpipe.analysis.configurations import P90_PASSES, gated_metrics, usable
from logpipe.model.metrics import Metric, MetricKey, metric_named

# The 99th percentile rests on a few frames, so it is judged only when it stands out: every
# candidate run is this many times the worst baseline run, and the median does not account for it.
TAIL_RATIO = 1.5
TAIL_OVER_MEDIAN = 1.25
TAIL_RUNS = 3

_Sides = tuple[DeviceRuns, Sequence[ComparedRun], Sequence[ComparedRun]]


@dataclass(slots=True, eq=False)
class Measured:
    """One metric of one group, on the devices where both sides have it."""

    group: Group
    key: MetricKey
    pairs: dict[DeviceRuns, Pair]

    @property
    def metric(self) -> Metric:
        return metric_named(self.key.metric)


def measure(group: Group, also: Collection[str] = ()) -> list[Measured]:
    """Measure the gated metrics, and those named in `also`. One without `pairs` is one-sided."""
    cells = [(cell, usable(cell.baseline), usable(cell.candidate)) for cell in group.paired]
    cells = [(cell, old, new) for cell, old, new in cells if old and new]
    runs = [run for _, old, new in cells for run in (*old, *new)]

    def measured(key: MetricKey) -> Measured:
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

    keys = gated_metrics(runs)
    for key in sorted({key for run in runs for key in run.values}.difference(keys)):
        if key.metric in also or (key.metric == "latency_p99" and _tail_stands_out(key, cells)):
            keys.append(key)
    return [measured(key) for key in sorted(keys, key=lambda key: "latency" not in key.metric)]


def _tail_stands_out(tail: MetricKey, cells: Sequence[_Sides]) -> bool:
    middle = MetricKey("latency_p50", tail.name)

    def worse(old: Sequence[ComparedRun], new: Sequence[ComparedRun]) -> bool:
        for run in (*old, *new):
            if run.passes.get(tail.name, 0) < P90_PASSES or not run.values.get(middle):
                return False
        before, after = ([run.values.get(tail, 0) for run in side] for side in (old, new))
        was, now = (median(run.values[middle] for run in side) for side in (old, new))
        ratio = max(TAIL_RATIO, TAIL_OVER_MEDIAN * now / was)
        return min(after) > ratio * max(before) > 0

    found = [len(new) if worse(old, new) else 0 for _, old, new in cells]
    return max(found) >= TAIL_RUNS or (all(found) and sum(found) > 1)
