"""Like with like: runs are grouped by source and labels, and paired within each device."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from logpipe.analysis.compare.evidence import Run
from logpipe.errors import LogpipeError
from logpipe.text import listed

PROFILED = "profiled"
NO_DEVICE = ""

_Identity = tuple[str, frozenset[tuple[str, str]]]  # a group's source and labels


@dataclass(slots=True, eq=False)
class Cell:
    """The runs of one group on one device, failed ones included."""

    device: str
    baseline: list[Run] = field(default_factory=list)
    candidate: list[Run] = field(default_factory=list)

    @property
    def paired(self) -> bool:
        return bool(self.baseline and self.candidate)


@dataclass(slots=True, eq=False)
class Group:
    source: str
    labels: dict[str, str]
    cells: list[Cell]

    @property
    def paired(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.paired]


def usable(runs: Iterable[Run]) -> list[Run]:
    return [run for run in runs if run.status != "failed"]


def is_profiled(run: Run) -> bool:
    return run.labels.get(PROFILED, "false") not in ("false", "0")


def side_keys(baseline: Run, candidate: Run) -> frozenset[str]:
    """The labels in which the sides are meant to differ."""
    keys = baseline.side.keys | candidate.side.keys
    # Asking for another delegate turns XNNPACK off, so that label changes with it.
    return keys | {"xnnpack"} if "delegate" in keys else keys


def pair(baseline: Sequence[Run], candidate: Sequence[Run], ignore: Collection[str]) -> list[Group]:
    """Every group, paired or not. If none pairs, an error says what keeps the sides apart."""
    free = {"repeat", *ignore, *side_keys(baseline[0], candidate[0])}
    apart = free | {"device", PROFILED}
    cells: dict[tuple[_Identity, str], Cell] = {}
    for runs in (baseline, candidate):
        for run in runs:
            labels = frozenset(item for item in run.labels.items() if item[0] not in apart)
            device = NO_DEVICE if "device" in free else run.labels.get("device", NO_DEVICE)
            cell = cells.setdefault(((run.source, labels), device), Cell(device))
            (cell.baseline if runs is baseline else cell.candidate).append(run)
    _adopt_early_failures(cells)

    groups: dict[_Identity, list[Cell]] = defaultdict(list)
    for ((source, labels), _), cell in cells.items():
        for profiled, part in [(False, cell)] if PROFILED in free else _by_profiling(cell):
            groups[source, labels | {(PROFILED, "true")} if profiled else labels].append(part)
    if not any(cell.paired for cell in cells.values()):
        raise LogpipeError(_why_nothing_pairs(baseline, candidate, free | {PROFILED}))
    found = [
        Group(source, dict(sorted(labels)), sorted(parts, key=lambda cell: cell.device))
        for (source, labels), parts in groups.items()
    ]
    return sorted(found, key=lambda group: (group.source, list(group.labels.items())))


def _adopt_early_failures(cells: dict[tuple[_Identity, str], Cell]) -> None:
    """A run that fails early logs only some of its labels. It must still meet its baseline."""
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


def _by_profiling(cell: Cell) -> list[tuple[bool, Cell]]:
    """Keep profiled runs apart from the others, unless that would leave nothing to compare."""
    parts: dict[bool, Cell] = defaultdict(lambda: Cell(cell.device))
    for run in cell.baseline:
        parts[is_profiled(run)].baseline.append(run)
    for run in cell.candidate:
        parts[is_profiled(run)].candidate.append(run)
    failure_astray = any(not (part.baseline or usable(part.candidate)) for part in parts.values())
    if cell.paired and (failure_astray or not any(part.paired for part in parts.values())):
        return [(False, cell)]
    return list(parts.items())


def _why_nothing_pairs(baseline: Sequence[Run], candidate: Sequence[Run], free: set[str]) -> str:
    def values(runs: Sequence[Run], key: str) -> set[str]:
        return {run.source if key == "source" else run.labels.get(key, "(none)") for run in runs}

    names = baseline[0].side.name, candidate[0].side.name
    keys = {key for run in (*baseline, *candidate) for key in run.labels} - free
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
        lines.append("Sources measure in different ways, and are never compared with each other.")
    else:
        flags = " ".join(f"--ignore-label {key}" for key in sorted(causes))
        lines.append(f"If that difference is meant, add {flags}.")
    return "\n".join(lines)
