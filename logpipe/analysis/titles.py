"""What configurations and metrics are called, in every message, table and plot."""

from collections.abc import Collection, Mapping

from logpipe.model.labels import format_labels
from logpipe.model.metrics import SLOWEST_PAD, metric_named

UNNAMED_DEVICE = "(no device)"


def group_title(source: str | None, labels: Mapping[str, str]) -> str:
    others = {key: value for key, value in labels.items() if key != "model"}
    what = " ".join(filter(None, (labels.get("model"), format_labels(others))))
    return f"{what} ({source})" if what and source else what or source or ""


def distinguishing(
    labels: Mapping[str, str], shared: Collection[tuple[str, str]]
) -> dict[str, str]:
    """Keep the model, and the labels that not every group has."""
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
