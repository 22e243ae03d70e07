"""What a comparison found. `--format json` is these fields, under these names."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

Verdict = Literal["pass", "inconclusive", "regression"]
Method = Literal["exact", "welch", "pooled", "paired", "single", "nights"]
CheckKind = Literal["failure", "delegate", "measurement", "budget", "coverage"]


SEVERITY: Mapping[Verdict | None, int] = {None: 0, "pass": 0, "inconclusive": 1, "regression": 2}


def worst(verdicts: Iterable[Verdict | None]) -> Verdict:
    return max(verdicts, key=SEVERITY.__getitem__, default=None) or "pass"


@dataclass(frozen=True, slots=True)
class MetricChange:
    """One metric of one group of like runs, over all paired devices or on one of them."""

    source: str
    labels: Mapping[str, str]
    device: str | None
    """None for all paired devices together. Only a fleet has rows for single devices."""
    metric: str
    name: str
    unit: str
    baseline: float
    candidate: float
    change: float
    """0.06 is 6% worse: more time or memory, or less throughput."""
    low: float | None
    high: float | None
    """The 95% interval of `change`, uncorrected. None without repeats."""
    threshold: float
    verdict: Verdict | None
    """None for a single device that is undecided, which does not hold up the gate."""
    method: Method
    more_runs: int | None
    """If inconclusive, about how many more runs per side and device would settle it."""
    cause: str | None = None
    """For a 99th percentile that does not pass, the layer or element behind the slow frames."""
    only_device: str | None = None
    """The device behind the figure, if it rests on just one."""

    @property
    def improved(self) -> bool:
        """The whole interval is on the good side, and the change is at least 1%."""
        return self.high is not None and self.high < 0 and self.change <= -0.01


@dataclass(frozen=True, slots=True)
class LayerChange:
    """A layer's part in a group's change of time. The rows of a group add up to that change."""

    source: str
    labels: Mapping[str, str]
    layer: str
    delta_ms: float
    status: Literal["matched", "added", "removed", "unexplained"]
    baseline_ms: float | None = None
    candidate_ms: float | None = None
    """None on the side that lacks the layer."""
    device: str | None = None
    """Set in `Comparison.device_layers`."""
    inferred: str | None = None
    """None if it matched by name. Else renamed, fused, split, or kernel order for XNNPACK."""
    baseline_layers: tuple[str, ...] = ()
    """Its names in the baseline, if it was renamed, fused or split."""
    work: Literal["more", "same", "less"] | None = None
    baseline_macs: int | None = None
    candidate_macs: int | None = None
    """These three need the model file of each side."""


@dataclass(frozen=True, slots=True)
class Check:
    """A verdict that needs no statistics: a run that fails, a lost delegate, a budget."""

    source: str | None
    labels: Mapping[str, str]
    device: str | None
    kind: CheckKind
    verdict: Verdict
    message: str


@dataclass(frozen=True, slots=True)
class Coverage:
    """What went into the comparison, and what could not."""

    baseline_runs: int
    candidate_runs: int
    """The runs behind the figures."""
    paired_devices: tuple[str, ...]
    lack_baseline: tuple[str, ...]
    lack_candidate: tuple[str, ...]
    unpaired_runs: tuple[str, ...]
    partial_runs: tuple[str, ...]
    failed_runs: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Comparison:
    """The answer of `compare`. `verdict` is the worst of those in `metrics` and `checks`."""

    verdict: Verdict
    baseline: str
    candidate: str
    coverage: Coverage
    metrics: tuple[MetricChange, ...]
    checks: tuple[Check, ...]
    layers: tuple[LayerChange, ...]
    """Largest change first, with what no layer explains at the end."""
    warnings: tuple[str, ...]
    where: Mapping[str, str] = field(default_factory=dict)
    """The filter on both sides."""
    device_layers: tuple[LayerChange, ...] = ()
    """As `layers`, for each of the worst single devices that do not pass."""
