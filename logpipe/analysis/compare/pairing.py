"""Like with like: runs are grouped by source and labels, and paired within each device."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from logpipe.analysis.compare.evidence import ComparedRun
from logpipe.analysis.configurations import usable
from logpipe.errors import LogpipeError
from logpipe.text import listed

PROFILED = "profiled"
NO_DEVICE = ""

_Identity = tuple[str, frozenset[tuple[str, str]]]  # a group's source and labels


@dataclass(slots=True, eq=False)
class DeviceRuns:
    """The runs of one group on one device, failed ones included."""

    device: str
    baseline: list[ComparedRun] = field(default_factory=list)
    candidate: list[ComparedRun] = field(default_factory=list)

    @property
    def paired(self) -> bool:
        return bool(self.baseline and self.candidate)


@dataclass(slots=True, eq=False)
class Group:
    source: str
    labels: dict[str, str]
    cells: list[DeviceRuns]

    @property
    def paired(self) -> list[DeviceRuns]:
        return [cell for cell in self.cells if cell.paired]


def is_profiled(run: ComparedRun) -> bool:
    return run.labels.get(PROFILED, "false") not in ("false", "0")


# Labels in which a new build may well differ, and a run's value of each. Where each side has just
# one value, the sides pair all the same, with a warning.
SOFT: Mapping[str, Callable[[ComparedRun], str | None]] = {
    PROFILED: lambda run: "true" if is_profiled(run) else None,
    "precision": lambda run: run.identity.get("precision"),
}


def side_keys(baseline: ComparedRun, candidate: ComparedRun) -> frozenset[str]:
    """List the labels in which the sides are meant to differ."""
    keys = baseline.side.keys | candidate.side.keys
    # A label such as commit stands for its build.
    described = {key for run in (baseline, candidate) for key in run.labels.keys() - run.identity}
    if keys & described - {"device", "repeat"}:
        keys |= {"build"}
    # Asking for another delegate turns XNNPACK off, so that label changes with it.
    return keys | {"xnnpack"} if "delegate" in keys else keys


def pair(
    baseline: Sequence[ComparedRun], candidate: Sequence[ComparedRun], ignore: Collection[str]
) -> list[Group]:
    """Group the runs, whether or not the other side has their like."""
    free = _free_keys(baseline, candidate, ignore)
    cells: dict[tuple[_Identity, str], DeviceRuns] = {}
    for runs in (baseline, candidate):
        for run in runs:
            labels = _pairing_labels(run).items()
            kept = frozenset(item for item in labels if item[0] not in free and item[0] not in SOFT)
            device = NO_DEVICE if "device" in free else run.device or NO_DEVICE
            cell = cells.setdefault(((run.source, kept), device), DeviceRuns(device))
            (cell.baseline if runs is baseline else cell.candidate).append(run)
    _adopt_early_failures(cells)

    parts = [(identity, cell) for (identity, _), cell in cells.items()]
    for key in sorted(SOFT.keys() - free):
        parts = [
            ((source, labels | {(key, value)} if value else labels), part)
            for (source, labels), cell in parts
            for value, part in _split(cell, key)
        ]
    groups: dict[_Identity, list[DeviceRuns]] = defaultdict(list)
    for identity, cell in parts:
        groups[identity].append(cell)
    found = [
        Group(source, dict(sorted(labels)), sorted(own, key=lambda cell: cell.device))
        for (source, labels), own in groups.items()
    ]
    return sorted(found, key=lambda group: (group.source, list(group.labels.items())))


def require_a_pair(
    groups: Sequence[Group],
    baseline: Sequence[ComparedRun],
    candidate: Sequence[ComparedRun],
    ignore: Collection[str],
) -> None:
    """If no group has both sides on one device, raise an error that says what keeps them apart."""
    if not any(group.paired for group in groups):
        free = _free_keys(baseline, candidate, ignore) | {PROFILED}
        raise LogpipeError(_why_nothing_pairs(baseline, candidate, free))


def _free_keys(
    baseline: Sequence[ComparedRun], candidate: Sequence[ComparedRun], ignore: Collection[str]
) -> set[str]:
    return {*ignore, *side_keys((baseline or candidate)[0], candidate[0])}


def _pairing_labels(run: ComparedRun) -> dict[str, str]:
    return run.identity | {"build": run.build} if run.build else run.identity


def _adopt_early_failures(cells: dict[tuple[_Identity, str], DeviceRuns]) -> None:
    """Pair runs that failed early, and so logged only some labels, with their baseline."""
    orphans = [key for key, cell in cells.items() if not (cell.baseline or usable(cell.candidate))]
    on_device = defaultdict(list)
    for (identity, device), cell in cells.items() if orphans else ():
        if cell.baseline:
            on_device[device].append((identity, cell))
    for key in orphans:
        (source, labels), device = key
        homes = [
            cell for (kind, own), cell in on_device[device] if kind == source and labels <= own
        ]
        if homes:
            min(homes, key=lambda cell: len(cell.candidate)).candidate += cells.pop(key).candidate


def _split(cell: DeviceRuns, key: str) -> list[tuple[str | None, DeviceRuns]]:
    """Keep runs apart by one of the `SOFT` labels, unless that would leave nothing to compare."""
    parts: dict[str | None, DeviceRuns] = defaultdict(lambda: DeviceRuns(cell.device))
    for run in cell.baseline:
        parts[SOFT[key](run)].baseline.append(run)
    for run in cell.candidate:
        parts[SOFT[key](run)].candidate.append(run)
    failure_unpaired = any(not (part.baseline or usable(part.candidate)) for part in parts.values())
    no_pair = len(parts) == 2 and not any(part.paired for part in parts.values())
    if cell.paired and (failure_unpaired or no_pair):
        return [(None, cell)]
    return list(parts.items())


def _why_nothing_pairs(
    baseline: Sequence[ComparedRun], candidate: Sequence[ComparedRun], free: set[str]
) -> str:
    def values(runs: Sequence[ComparedRun], key: str) -> set[str]:
        return {run.source if key == "source" else run.labels.get(key, "(none)") for run in runs}

    names = baseline[0].side.name, candidate[0].side.name
    keys = {key for run in (*baseline, *candidate) for key in _pairing_labels(run)}
    keys = (keys | {"device"}) - free
    found = {key: (values(baseline, key), values(candidate, key)) for key in ["source", *keys]}
    # A label with no value in common is a cause alone. Failing that, it is their combination.
    causes = (
        [key for key, (old, new) in found.items() if not old & new]
        or [key for key, (old, new) in found.items() if old != new]
        or [key for key, (old, _) in found.items() if len(old) > 1]
    )
    lines = [f"{names[0]} and {names[1]} have no runs that are alike. They differ in:"]
    for key in sorted(causes):
        old, new = (listed(sorted(each), 8) for each in found[key])
        lines.append(f"  {key}: {old} in {names[0]}; {new} in {names[1]}")
    if "source" in causes:
        lines.append(
            "Sources measure in different ways, so there is no verdict between them. "
            "`logpipe matrix --by source` sets them side by side."
        )
    else:
        flags = " ".join(f"--ignore-label {key}" for key in sorted(causes))
        lines.append(f"If that difference is meant, add {flags}.")
    return "\n".join(lines)
