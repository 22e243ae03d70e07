"""Names and numbers as every form of a comparison writes them."""

from collections.abc import Collection, Mapping

from logpipe import text
from logpipe.analysis.compare.result import MetricChange
from logpipe.model.labels import format_labels
from logpipe.model.metrics import SLOWEST_PAD, metric_named


def group_title(source: str | None, labels: Mapping[str, str]) -> str:
    others = {key: value for key, value in labels.items() if key != "model"}
    what = " ".join(filter(None, (labels.get("model"), format_labels(others))))
    return f"{what} ({source})" if what and source else what or source or ""


def telling(labels: Mapping[str, str], shared: Collection[tuple[str, str]]) -> dict[str, str]:
    """The model, and the labels that not every group has."""
    return {k: v for k, v in labels.items() if k == "model" or (k, v) not in shared}


def metric_title(metric: str, name: str, *, with_name: bool = False) -> str:
    """Name a metric. A sink's rate always has its name, as a pipeline has several rates."""
    title = metric_named(metric).title
    if metric == "throughput":
        with_name = name not in (SLOWEST_PAD.name, "inference", "")
    elif name == "estimate":
        return f"{title} (estimate)"
    elif metric.startswith(("memory_", "layer_time", "power")):
        with_name = False
    return f"{title} {name}" if with_name else title


def amount(value: float, unit: str) -> str:
    if show := {"ms": text.milliseconds, "bytes": text.size, "share": text.percent}.get(unit):
        return show(value)
    return text.figure(value) + ("/s" if unit == "1/s" else f" {unit}")


def signed_ms(value: float) -> str:
    return ("+" if value > 0 else "") + text.milliseconds(value)


def change(row: MetricChange, *, interval: bool = True) -> str:
    """The change of the value itself, so a throughput that fell reads as a minus."""
    sign = -1 if row.metric == "throughput" else 1
    shown = f"{_percent(sign * row.change)}%"
    if not interval:
        return shown
    if row.method == "exact":
        return f"{shown if row.change else 0} (exact)"
    if row.low is None or row.high is None:
        return f"{shown} (one run)"
    low, high = sorted((sign * row.low, sign * row.high))
    return f"{shown} [{_percent(low)}, {_percent(high)}]"


def limit(row: MetricChange) -> str:
    return f"{'-' if row.metric == 'throughput' and row.threshold else ''}{row.threshold * 100:g}%"


def _percent(share: float) -> str:
    if share >= 1000:
        return ">+99999"
    return f"{round(share * 100, 1) or 0.0:+.{0 if abs(share) >= 0.9995 else 1}f}"
