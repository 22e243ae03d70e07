"""What `history` found, and the values that it looked at."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from logpipe.analysis.history.level_model import Floats

Kind = Literal["step", "drift", "suspect"]


@dataclass(frozen=True, slots=True)
class Change:
    """A step or drift of one metric. `--format json` is these fields, under these names."""

    kind: Kind
    source: str
    labels: Mapping[str, str]
    device: str | None
    """The one device that changed. None where all that ran did, also where there is only one."""
    metric: str
    name: str
    unit: str
    build: str
    previous_build: str
    """The first build after a step and the last before it. For a drift, its last and first."""
    before: float
    after: float
    """The level before, and that level after this change alone. A fleet's is a geometric mean."""
    change: float
    """0.06 is 6% worse: more time or memory, or less throughput."""
    low: float
    high: float
    """The 95% interval of `change`."""
    layer: str | None
    layer_before_ms: float | None
    layer_delta_ms: float | None
    """The layer that accounts for most of the change, if one does."""
    note: str | None
    """What else changed at that build: the delegate, or the set of layers."""
    undone_by: str | None
    """The later build that brought the level back."""
    undoes: str | None
    """The earlier build whose change this one took back."""

    @property
    def standing(self) -> bool:
        """Whether the newest build still differs by this change."""
        return self.undone_by is None and self.undoes is None


@dataclass(frozen=True, slots=True)
class Cause:
    """Changes of one configuration that happened together, in several metrics or devices."""

    changes: tuple[Change, ...]

    @property
    def lead(self) -> Change:
        """The change that stands for the others."""
        return self.changes[0]

    @property
    def devices(self) -> list[str]:
        """The devices that changed, or none if all did."""
        named = [each.device for each in self.changes]
        return [] if self.lead.device is None else sorted(set(filter(None, named)))


@dataclass(frozen=True, slots=True, eq=False)
class Trend:
    """One metric of one configuration, by build and device."""

    source: str
    labels: Mapping[str, str]
    metric: str
    name: str
    unit: str
    builds: tuple[str, ...]
    """Those that this configuration ran in, oldest first."""
    devices: tuple[str | None, ...]
    values: "Floats"
    """Builds by devices: the median of the runs, in `unit`, or NaN where there is none."""
    changes: tuple[Change, ...]


@dataclass(frozen=True, slots=True)
class History:
    builds: tuple[str, ...]
    """Oldest first."""
    trends: tuple[Trend, ...]
    """Those of a configuration are neighbours, with the metric that stands for a run first."""
    causes: tuple[Cause, ...]
    """Standing regressions first, the worst and newest at the top."""
    warnings: tuple[str, ...]
    """A guessed order of builds, and runs that were left out."""

    @property
    def standing_regressions(self) -> int:
        """How many causes made a metric worse, are confirmed, and were not undone."""
        leads = (cause.lead for cause in self.causes)
        return sum(each.standing and each.change > 0 and each.kind != "suspect" for each in leads)

    @property
    def changes(self) -> list[Change]:
        return [change for cause in self.causes for change in cause.changes]
