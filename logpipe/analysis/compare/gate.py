"""The steps of a comparison: pair, measure, judge, explain."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from logpipe.analysis.compare import budgets, caveats, checks, evidence, layers, lost_work, pairing
from logpipe.analysis.compare.limits_file import LimitEntry, Thresholds, check_labels
from logpipe.analysis.compare.measured import Measured, measure
from logpipe.analysis.compare.pairing import Group
from logpipe.analysis.compare.result import SEVERITY, Comparison, LayerChange, MetricChange, worst
from logpipe.analysis.compare.sides import Side
from logpipe.analysis.compare.tails import with_causes
from logpipe.analysis.compare.verdicts import judge
from logpipe.analysis.layers.groups import Grouping
from logpipe.defaults import THRESHOLD_PCT
from logpipe.errors import LogpipeError, UsageError
from logpipe.text import listed

EXPLAINED_DEVICES = 5  # how many of the worst single devices get their own layers

Figures = Mapping[Group, Sequence[Measured]]
Judge = Callable[[Sequence[Measured], Thresholds], list[MetricChange]]


@dataclass(frozen=True)
class Rules:
    """What the user asked of a comparison."""

    threshold_pct: float = THRESHOLD_PCT
    limits: Sequence[LimitEntry] = ()
    ignore_labels: Collection[str] = ()
    require_all: bool = False
    grouping: Grouping | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.threshold_pct < float("inf"):
            raise UsageError("--threshold takes a percentage from 0 up, such as 5.")

    def check_labels(self, sides: Sequence[Side]) -> None:
        """Refuse a label that no run has: it is a typing mistake."""
        known = evidence.label_keys(sides) if self.limits or self.ignore_labels else set()
        check_labels(self.limits, known)
        if unknown := sorted(set(self.ignore_labels) - known):
            keys = f"The labels are {', '.join(sorted(known))}." if known else "No run has any."
            raise LogpipeError(f"--ignore-label: there is no label {unknown[0]}. {keys}")


def compare_sides(base: Side, candidate: Side, rules: Rules) -> Comparison:
    """Compare two sides. If they have nothing to compare, raise an error that says why."""
    rules.check_labels([base, candidate])
    old, new = evidence.load(base, candidate)
    groups = pairing.pair(old, new, rules.ignore_labels)
    pairing.require_a_pair(groups, old, new, rules.ignore_labels)
    found = compare_groups(base, candidate, groups, rules)
    if not found.metrics and found.verdict != "regression":
        problem = f"{base.name} and {candidate.name} have no figure in common to compare."
        raise LogpipeError("\n  ".join([problem, *found.warnings[:10]]))
    return found


def compare_groups(
    base: Side, candidate: Side, groups: Sequence[Group], rules: Rules, judge: Judge = judge
) -> Comparison:
    """Judge runs that are already paired. Budgets also hold for those without a baseline."""
    thresholds = Thresholds(rules.threshold_pct, rules.limits)
    renamed = [note for group in groups for note in lost_work.follow_renames(group)]
    figures = {group: measure(group, thresholds.metrics) for group in groups}
    metrics = judge([each for measured in figures.values() for each in measured], thresholds)
    found = [check for group in groups for check in checks.breakages(group)]
    found += [check for item in figures.items() for check in lost_work.lost(*item)]
    if rules.require_all:
        found += lost_work.not_run(groups, candidate)

    warnings = [*renamed, *caveats.warnings(figures, rules.ignore_labels)]
    warnings += [*(base.problems or ()), *(candidate.problems or ())]
    if copies := [side.prefix + path for side in (base, candidate) for path in side.copies]:
        some = listed(copies, 2, "; ")
        warnings.append(f"Copies of other logs, so not counted as repeats: {some}.")
    warnings += [f"{limit} matches no compared metric." for limit in thresholds.unused()]
    for limit in rules.limits:
        if limit.max is not None or limit.min is not None:
            found += budgets.check(limit, groups, warnings)
    changes = layers.explain(figures, rules.grouping)
    if rules.grouping and (note := rules.grouping.unused_note({row.layer for row in changes})):
        warnings.append(note)
    return Comparison(
        verdict=worst([row.verdict for row in metrics] + [check.verdict for check in found]),
        baseline=base.name,
        candidate=candidate.name,
        coverage=caveats.coverage(figures),
        metrics=tuple(with_causes(metrics, groups)),
        checks=tuple(found),
        layers=tuple(changes),
        warnings=tuple(warnings),
        where=dict(candidate.where),
        device_layers=tuple(_device_layers(figures, metrics, rules)),
    )


def _device_layers(
    figures: Figures, metrics: Sequence[MetricChange], rules: Rules
) -> list[LayerChange]:
    """Explain the devices that stand out, whose change a mean over the fleet would dilute."""
    rows = [row for row in metrics if row.device and SEVERITY[row.verdict] and row.unit == "ms"]
    rows.sort(key=lambda row: (SEVERITY[row.verdict], row.change), reverse=True)
    explained = []
    for device in list(dict.fromkeys(row.device for row in rows))[:EXPLAINED_DEVICES]:
        named = [(row.source, row.labels) for row in rows if row.device == device]
        own = {
            group: [
                replace(each, pairs={c: p for c, p in each.pairs.items() if c.device == device})
                for each in measured
            ]
            for group, measured in figures.items()
            if (group.source, group.labels) in named
        }
        explained += [replace(row, device=device) for row in layers.explain(own, rules.grouping)]
    return explained
