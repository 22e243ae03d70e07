"""The catalogue of the metrics that runs are compared by: their units, and which way is worse."""

import math
from typing import NamedTuple


class Metric(NamedTuple):
    title: str
    unit: str
    higher_is_better: bool = False
    exact: bool = False  # repeats of one build give the same value

    def score(self, value: float) -> float:
        """Take the logarithm, with the sign that makes higher worse."""
        return -math.log(value) if self.higher_is_better else math.log(value)

    def value(self, score: float) -> float:
        """Invert `score`, without the noise that it leaves in the last digits."""
        return float(f"{math.exp(-score if self.higher_is_better else score):.13g}")

    def change(self, difference: float) -> float:
        """Turn a difference of scores into a share of the baseline: 0.06 is 6% worse."""
        capped = max(-700.0, min(difference, 700.0))  # two wild runs can give any interval
        return -math.expm1(-capped) if self.higher_is_better else math.expm1(capped)

    def difference(self, change: float) -> float:
        """Invert `change`."""
        if self.higher_is_better:
            return -math.log1p(-change) if change < 1 else math.inf
        return math.log1p(change)


class MetricKey(NamedTuple):
    """A metric, and the path, sink or kind of memory that it is of."""

    metric: str
    name: str


METRICS = {
    "latency_p50": Metric("latency p50", "ms"),
    "latency_mean": Metric("latency mean", "ms"),
    "latency_p90": Metric("latency p90", "ms"),
    "latency_p99": Metric("latency p99", "ms"),
    "first": Metric("first inference", "ms"),
    "init": Metric("start-up", "ms"),
    "missed_deadline": Metric("frames past the deadline", "share"),
    "dropped": Metric("dropped frames", "share"),
    "layer_time": Metric("layer time", "ms"),
    "throughput": Metric("throughput", "1/s", higher_is_better=True),
    "memory_arena": Metric("arena", "bytes", exact=True),
    "memory_rss": Metric("memory rss", "bytes"),
    "memory_pool": Metric("memory pool", "bytes"),
    "memory_footprint": Metric("memory footprint", "bytes"),
    "memory_app": Metric("memory app", "bytes"),
    "power": Metric("power", "W"),
    "energy": Metric("energy per inference", "mJ"),
}
TYPICAL_LATENCY = ("latency_p50", "latency_mean")
SLOWEST_PAD = MetricKey("throughput", "slowest pad")
LAYER_MEDIANS = MetricKey("layer_time", "layer medians")
LAYER_MEANS = MetricKey("layer_time", "layer means")


def metric_named(name: str) -> Metric:
    """Look a metric up. A reader may bring a new kind of memory, and no other new metric."""
    if name not in METRICS and name.startswith("memory_"):
        return Metric(name.replace("_", " "), "bytes")
    return METRICS[name]
