"""A metric's change in percent, as `compare`, `check` and `history` all write it.

Results give the share by which a metric got worse. Text gives the change of the value itself, so
a throughput that fell reads as a minus.
"""

from logpipe.analysis.compare.result import MetricChange
from logpipe.model.metrics import metric_named


def signed(metric: str, worse_by: float) -> str:
    return f"{_number(_sign(metric) * worse_by)}%"


def with_interval(metric: str, worse_by: float, low: float, high: float) -> str:
    start, end = sorted(_sign(metric) * each for each in (low, high))
    return f"{signed(metric, worse_by)} [{_number(start)}, {_number(end)}]"


def change(row: MetricChange) -> str:
    """Write a row's change with its interval, or with the reason why it has none."""
    if row.method == "exact":
        return f"{signed(row.metric, row.change) if row.change else 0} (exact)"
    if row.low is None or row.high is None:
        return f"{signed(row.metric, row.change)} (one run)"
    return with_interval(row.metric, row.change, row.low, row.high)


def limit(row: MetricChange) -> str:
    return f"{_sign(row.metric) * row.threshold * 100 or 0:g}%"


def _sign(metric: str) -> int:
    return -1 if metric_named(metric).higher_is_better else 1


def _number(share: float) -> str:
    if share >= 1000:
        return ">+99999"
    return f"{round(share * 100, 1) or 0.0:+.{0 if abs(share) >= 0.9995 else 1}f}"
