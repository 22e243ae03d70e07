"""The rows of a comparison, grouped, ranked and named for the summary and the plots."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median_low

from logpipe.analysis.compare.result import SEVERITY, Check, Comparison, LayerChange, MetricChange
from logpipe.analysis.titles import distinguishing, group_title, metric_title
from logpipe.text import counted

_NOTICEABLE = 0.005  # of a pass


def sides_of(comparison: Comparison) -> str:
    return f"{comparison.candidate} against {comparison.baseline}"


def group_of(row: MetricChange | LayerChange | Check) -> str:
    return group_title(row.source, row.labels)


def badness(row: MetricChange) -> tuple[int, float]:
    return SEVERITY[row.verdict], row.change - row.threshold


class Names:
    """Says no more of a row than is needed to tell it from the others."""

    def __init__(self, comparison: Comparison) -> None:
        self._paths: dict[str, set[str]] = defaultdict(set)
        for row in comparison.metrics:
            if row.device is None:
                paths = self._paths[group_of(row)]
                if row.metric.startswith("latency"):
                    paths.add(row.name)
        self.several = len(self._paths) > 1
        rows: list[MetricChange | Check] = [*comparison.metrics, *comparison.checks]
        groups = {group_of(row): row for row in rows if row.source}
        labels = [set(row.labels.items()) for row in groups.values()]
        shared = set.intersection(*labels) if len(labels) > 1 else set()
        self._groups = {
            title: group_title(row.source, distinguishing(row.labels, shared))
            for title, row in groups.items()
        }

    def group(self, title: str) -> str:
        return self._groups.get(title, title)

    def metric(self, row: MetricChange) -> str:
        several = len(self._paths[group_of(row)]) > 1
        return metric_title(row.metric, row.name, with_name=several)

    def full(self, row: MetricChange) -> str:
        group = self.group(group_of(row)) if self.several else row.labels.get("model")
        return " ".join(filter(None, (group, self.metric(row))))


def largest_steps(layers: Sequence[LayerChange], most: int) -> list[tuple[str, float]]:
    """List a group's largest changes, then the other layers together, then the unexplained."""
    *rows, unexplained = layers
    noticeable = max(abs(row.delta_ms) for row in layers) / 100
    named = [row for row in rows[:most] if abs(row.delta_ms) > noticeable]
    steps = [
        (row.layer if row.status == "matched" else f"{row.layer} ({row.status})", row.delta_ms)
        for row in named
    ]
    others = rows[len(named) :]
    rest = [
        (counted(len(others), "other layer"), sum(row.delta_ms for row in others)),
        (unexplained.layer, unexplained.delta_ms),
    ]
    return steps + [step for step in rest if abs(step[1]) > noticeable / 10]


def with_devices(comparison: Comparison) -> list[tuple[MetricChange, list[MetricChange]]]:
    """Pair each row for all devices with the rows of its single devices."""
    figures: list[tuple[MetricChange, list[MetricChange]]] = []
    for row in comparison.metrics:
        if row.device is None:
            figures.append((row, []))
        else:
            figures[-1][1].append(row)
    return figures


def failing_alone(comparison: Comparison) -> list[MetricChange]:
    """List the rows of devices that do not pass while the fleet, or most of it, does better."""
    found = []
    for fleet, rows in with_devices(comparison):
        most_pass = bool(rows) and median_low(row.change for row in rows) <= fleet.threshold
        floor = 0 if most_pass else SEVERITY[fleet.verdict]
        found += [row for row in rows if SEVERITY[row.verdict] > floor]
    return sorted(found, key=badness, reverse=True)


def group_order(comparison: Comparison) -> dict[str, int]:
    """Give each group its place, worst first."""
    rows = [row for row in comparison.metrics if row.device is None or SEVERITY[row.verdict]]
    titles = dict.fromkeys(map(group_of, sorted(rows, key=badness, reverse=True)))
    return {title: place for place, title in enumerate(titles)}


def layers_by_group(comparison: Comparison) -> dict[str, list[LayerChange]]:
    """List the groups whose time changed noticeably, worst first."""
    groups: dict[str, list[LayerChange]] = {title: [] for title in group_order(comparison)}
    for row in comparison.layers:
        groups[group_of(row)].append(row)
    times = [row for row in comparison.metrics if row.device is None and row.unit == "ms"]
    shortest = {group_of(row): row.baseline for row in sorted(times, key=lambda r: -r.baseline)}
    return {
        title: rows
        for title, rows in groups.items()
        if rows and _movement(rows) > _NOTICEABLE * shortest[title]
    }


def _movement(layers: Sequence[LayerChange]) -> float:
    changes = [row.delta_ms for row in layers]
    return max(map(abs, [*changes, sum(changes)]))
