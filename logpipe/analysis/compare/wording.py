"""Names and numbers as every form of a comparison spells them."""

from collections.abc import Collection, Mapping

from logpipe import text
from logpipe.analysis.compare.result import MetricChange
from logpipe.model.labels import format_labels


def group_title(source: str | None, labels: Mapping[str, str]) -> str:
    others = {key: value for key, value in labels.items() if key != "model"}
    what = " ".join(filter(None, (labels.get("model"), format_labels(others))))
    return f"{what} ({source})" if what and source else what or source or ""


def telling(labels: Mapping[str, str], shared: Collection[tuple[str, str]]) -> dict[str, str]:
    """The model, and the labels that not every group has."""
    return {k: v for k, v in labels.items() if k == "model" or (k, v) not in shared}


def metric_title(metric: str, name: str, *, with_name: bool = False) -> str:
    title = metric.replace("_", " ")
    if metric.startswith("memory_"):
        return "arena" if metric == "memory_arena" else title
    return f"{title} {name}" if with_name and metric.startswith("latency") else title


def amount(value: float, unit: str) -> str:
    if unit == "1/s":
        return f"{text.figure(value)}/s"
    return text.size(value) if unit == "bytes" else text.milliseconds(value)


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
