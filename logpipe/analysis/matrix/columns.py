"""Divides runs into the columns of a matrix, so that none averages unlike runs."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from logpipe.analysis.configurations import MeasuredRun
from logpipe.text import counted, listed, natural_key

_ACROSS_SOURCES = (
    "These sources measure in different ways, and profiling slows each by its own amount, so "
    "none is marked as the best. Use the figures as a guide, and time the application itself."
)


@dataclass(slots=True)
class ColumnRuns:
    labels: dict[str, str]
    runs: list[MeasuredRun]
    competes: bool = True  # it can be marked as the best


def labels_of(run: MeasuredRun) -> dict[str, str]:
    return {**run.labels, **run.identity, "source": run.source, "run": run.name}


def split(
    runs: Sequence[MeasuredRun], keys: Sequence[str]
) -> list[tuple[dict[str, str], list[MeasuredRun]]]:
    """Group runs by their values of these labels, with numbers in their natural order."""
    groups: dict[tuple[str, ...], list[MeasuredRun]] = defaultdict(list)
    for run in runs:
        labels = labels_of(run)
        groups[tuple(labels.get(key, "") for key in keys)].append(run)
    return [
        ({key: value for key, value in zip(keys, values, strict=True) if value}, groups[values])
        for values in sorted(groups, key=lambda values: [natural_key(value) for value in values])
    ]


def varying_within(runs: Sequence[MeasuredRun], keys: Sequence[str]) -> list[str]:
    """List the labels that say what ran and differ among runs with the same values of `keys`."""
    return sorted({key for _, own in split(runs, keys) for key in _differing(own)})


def divides_tables(runs: Sequence[MeasuredRun], keys: Sequence[str], label: str) -> bool:
    """Tell whether a label's values are separate workloads, and not the columns' own variants.

    A model that is named `net_int8` in just the column for int8 is such a variant.
    """
    columns = [{run.identity.get(label) for run in own} for _, own in split(runs, keys)]
    uses = Counter(value for values in columns for value in values if value)
    is_shared = len(uses) > 1 and max(uses.values()) > 1
    return label not in keys and (is_shared or any(len(values) > 1 for values in columns))


def arrange(
    runs: Sequence[MeasuredRun], keys: Sequence[str], fell_back: set[str]
) -> tuple[list[ColumnRuns], list[str]]:
    """Make the columns, and say what a reader must know to compare them."""
    shown = list(keys)
    for key in varying_within(runs, keys):
        if key in varying_within(runs, shown):  # labels that go together need only one of them
            shown.append(key)
    columns = [ColumnRuns(labels, own) for labels, own in split(runs, shown)]
    caveats = [note for key in ("device", "build") if (note := _align(columns, key, shown))]

    if len({run.source for run in runs}) > 1:
        caveats.insert(0, _ACROSS_SOURCES)
        for column in columns:
            column.labels.setdefault("source", column.runs[0].source)
            column.competes = False
        if len(models := {run.identity.get("model") for run in runs} - {None}) > 1:
            caveats.append(f"The columns name {counted(len(models), 'different model')}.")
    elif others := [key for key in _differing(runs) if key not in shown]:
        caveats.append(f"The columns also differ in {', '.join(others)}.")
    for column in columns:
        if on_cpu := [run.name for run in column.runs if run.name in fell_back]:
            column.competes = False
            caveats.append(f"The accelerator took nothing in {listed(on_cpu, 3)}: the CPU ran it.")
    if cut := [run.name for each in columns for run in each.runs if run.status == "partial"]:
        caveats.append(f"Cut short: {listed(cut, 3)}.")
    return columns, caveats


def _align(columns: Sequence[ColumnRuns], key: str, shown: Sequence[str]) -> str | None:
    """Keep only the devices or builds that every column has, if there are any."""
    values = [{run.labels.get(key) for run in column.runs} for column in columns]
    common, every = set.intersection(*values), set.union(*values)
    if key in shown or len(every) == 1:
        return None
    if not common:
        return f"The columns have no {key} in common, so that may explain their differences."
    unshared = sum(run.labels.get(key) not in common for each in columns for run in each.runs)
    for column in columns:
        column.runs = [run for run in column.runs if run.labels.get(key) in common]
    notes = [f"Each figure is the median over {counted(len(common), key)}."] * (len(common) > 1)
    if unshared:
        notes.append(f"Left out, as not every column has their {key}: {counted(unshared, 'run')}.")
    return " ".join(notes)


def _differing(runs: Sequence[MeasuredRun]) -> list[str]:
    described = [{**run.identity, "source": run.source} for run in runs]
    keys = {key for labels in described for key in labels}
    return sorted(key for key in keys if len({labels.get(key) for labels in described}) > 1)
