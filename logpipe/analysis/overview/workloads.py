"""Each configuration with the few metrics that stand for it, and its newest runs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from logpipe.analysis.configurations import MeasuredRun, configurations, gated_metrics, usable
from logpipe.analysis.history.result import Change, Trend
from logpipe.model.metrics import TYPICAL_LATENCY, MetricKey

# Kinds of memory overlap and are never added, so the widest one stands for a run.
_WIDEST_MEMORY_FIRST = ("memory_rss", "memory_app", "memory_footprint")


@dataclass(frozen=True, eq=False)
class Workload:
    source: str
    labels: dict[str, str]
    runs: list[MeasuredRun]  # oldest build first
    current: list[MeasuredRun]  # of each device, the runs of the last build that it ran
    metrics: dict[str, MetricKey]
    """Those of these that were measured: `latency` (of the slowest path, else the sum of the
    layers), `rate` (of the slowest sink or pad) and `memory`."""

    @property
    def example(self) -> MeasuredRun:
        """A run of the newest build, and a whole one if there is any."""
        return min(reversed(self.current), key=lambda r: (r.status == "failed", r.status != "ok"))

    def owns(self, result: Change | Trend) -> bool:
        return (self.source, self.labels) == (result.source, result.labels)

    def by_device(self, key: MetricKey) -> dict[str | None, list[float]]:
        """Collect the current runs' values of a metric."""
        found = defaultdict(list)
        for run in usable(self.current):
            if key in run.values:
                found[run.device].append(run.values[key])
        return found


def workloads(runs: Sequence[MeasuredRun], positions: Mapping[str | None, int]) -> list[Workload]:
    """Group runs by configuration. `positions` are those of the builds."""
    found = []
    for configuration in configurations(runs):
        ordered = sorted(configuration.runs, key=lambda run: positions.get(run.build, 0))
        last = {run.device: run.build for run in ordered}
        current = [run for run in ordered if run.build == last[run.device]]
        keys = _headline_metrics(usable(ordered), usable(current))
        found.append(Workload(configuration.source, configuration.labels, ordered, current, keys))
    return sorted(found, key=lambda each: ("model" not in each.labels, each.labels.get("model")))


def _headline_metrics(
    runs: Sequence[MeasuredRun], current: Sequence[MeasuredRun]
) -> dict[str, MetricKey]:
    gated = gated_metrics(runs)

    def level(key: MetricKey) -> tuple[bool, float]:
        """Rank a metric that the current runs have above one that only older runs had."""
        now = [run.values[key] for run in current if key in run.values]
        value = median(now or [run.values[key] for run in runs if key in run.values] or [0])
        return bool(now), -value if key.metric == "throughput" else value

    def worst(*metrics: str) -> MetricKey | None:
        return max((key for key in gated if key.metric in metrics), key=level, default=None)

    memories = (*_WIDEST_MEMORY_FIRST, *(k.metric for k in gated if k.metric.startswith("memory_")))
    found = {
        "latency": worst(*TYPICAL_LATENCY) or worst("layer_time"),
        "rate": worst("throughput"),
        "memory": next(filter(None, map(worst, memories)), None),
    }
    return {name: key for name, key in found.items() if key}
