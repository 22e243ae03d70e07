"""What was left out of a comparison, and the ways in which its sides are not alike."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from statistics import median

from logpipe.analysis.compare.evidence import ComparedRun
from logpipe.analysis.compare.measured import Measured
from logpipe.analysis.compare.pairing import PROFILED, DeviceRuns, Group, is_profiled, side_keys
from logpipe.analysis.compare.result import Coverage
from logpipe.analysis.configurations import ASSUMED_LABELS, usable
from logpipe.analysis.titles import distinguishing, group_title, metric_title
from logpipe.model.metrics import MetricKey
from logpipe.text import counted, listed

_UNLIKE_LENGTH = 2  # times as long


def coverage(figures: Mapping[Group, Sequence[Measured]]) -> Coverage:
    cells = [cell for group in figures for cell in group.cells]
    compared = {cell for measured in figures.values() for each in measured for cell in each.pairs}
    paired = [cell for cell in cells if cell.paired]
    runs = [run for cell in cells for run in _runs(cell)]
    devices = {cell.device for cell in paired if cell.device}
    # A device lacks a side only if other devices ran that side of its configuration.
    rest = [cell for group in figures if group.paired for cell in group.cells if cell.device]
    rest = [cell for cell in rest if cell.device not in devices]
    return Coverage(
        baseline_runs=sum(len(usable(cell.baseline)) for cell in compared),
        candidate_runs=sum(len(usable(cell.candidate)) for cell in compared),
        paired_devices=tuple(sorted(devices)),
        lack_baseline=tuple(sorted({cell.device for cell in rest if cell.candidate})),
        lack_candidate=tuple(sorted({cell.device for cell in rest if cell.baseline})),
        unpaired_runs=tuple(run.title for cell in cells if not cell.paired for run in _runs(cell)),
        partial_runs=tuple(
            r.title for cell in paired for r in _runs(cell) if r.status == "partial"
        ),
        failed_runs=tuple(run.title for run in runs if run.status == "failed"),
    )


def warnings(figures: Mapping[Group, Sequence[Measured]], ignore: Collection[str]) -> list[str]:
    """Write one sentence for each kind of caveat, followed by the places that it applies to."""
    places: dict[str, dict[str, None]] = defaultdict(dict)
    shared = set.intersection(*(set(group.labels.items()) for group in figures))
    for group, measured in figures.items():
        title = group_title(group.source, distinguishing(group.labels, shared))
        for side, devices in _unpaired(group).items():
            on = f" on {listed(devices, 10)}" if any(devices) else ""
            places[f"Only in {side}, so not compared"][title + on] = None
        for cell in group.cells:
            here = f"{title} on {cell.device}" if cell.device else title
            if (old := usable(cell.baseline)) and (new := usable(cell.candidate)):
                for caveat in (*_unlike(old, new, ignore), *_gaps(cell, old, new, measured)):
                    places[caveat][here] = None
            for run in _runs(cell):
                for caveat, place in _of_run(run, cell.paired):
                    places[caveat][place] = None
    for key in _lone_differences(figures):
        places["To pair groups that differ in one label"][f"--ignore-label {key}"] = None
    return [f"{caveat}: {listed(list(where), 3, '; ')}." for caveat, where in places.items()]


def _runs(cell: DeviceRuns) -> list[ComparedRun]:
    return cell.baseline + cell.candidate


def _unpaired(group: Group) -> dict[str, list[str]]:
    """List the devices that only one side has, by the name of that side."""
    devices = defaultdict(list)
    for cell in group.cells:
        if not cell.paired:
            devices[_runs(cell)[0].side.name].append(cell.device)
    return devices


def _lone_differences(groups: Collection[Group]) -> Iterator[str]:
    """Find a source's one group on each side, and yield the only label in which they differ."""
    by_source = defaultdict(list)
    for group in groups:
        by_source[group.source].append(group)
    for found in by_source.values():
        if len(found) == 2 and not any(group.paired for group in found):
            one, other = found
            keys = {key for key, _ in one.labels.items() ^ other.labels.items()}
            if len(keys) == 1 and _unpaired(one).keys() != _unpaired(other).keys():
                yield from keys - {"model"}  # two models are rarely meant to be compared


def _of_run(run: ComparedRun, paired: bool) -> Iterator[tuple[str, str]]:
    if run.status == "failed":
        yield "Failed, and left out of the figures", f"{run.title} ({run.failure})"
    elif paired:
        if run.status == "partial":
            yield "Cut short, and counted as far as logged", run.title
        if run.labels_assumed:
            yield ASSUMED_LABELS, run.title
        if run.drift is not None:
            yield "Time drifts within a run, so its length matters", f"{run.title} {run.drift:+.0%}"
        if run.side.problems is None:  # those of a path are shown in full
            for code in sorted(run.problems.keys() - {"cut_short"}):
                yield f"Read with the warning {code} (see `logpipe problems`)", run.title


def _unlike(
    old: Sequence[ComparedRun], new: Sequence[ComparedRun], ignore: Collection[str]
) -> Iterator[str]:
    meant = side_keys(old[0], new[0])
    profiled = [set(map(is_profiled, runs)) for runs in (old, new)]
    if profiled[0] != profiled[1] and PROFILED not in meant:
        name = (old if True in profiled[0] else new)[0].side.name
        yield f"Only one side was profiled ({name}), which adds to its time"
    before, after = (runs[0].identity.get("precision") for runs in (old, new))
    if before and after and before != after and "precision" not in {*meant, *ignore}:
        yield f"The precision went from {before} to {after}"
    if _unlike_lengths(old, new):
        yield f"One side's runs are over {_UNLIKE_LENGTH} times as long as the other's"
    if _same_recordings(old, new):
        yield "Both sides hold exactly the same timings, as copies of one log would"
    delegated = any(run.delegation in ("full", "partial") for run in old)
    if delegated and "delegate" not in meant and not any(run.delegation for run in new):
        yield "The baseline ran on a delegate, and the candidate's log names none"
    for runs in (old, new):
        name = runs[0].side.name
        if len({run.layers for run in runs if run.status == "ok"} - {None}) > 1:
            yield f"Runs of {name} with different layers were pooled; give each a model label"
        for key in sorted(meant.difference(ignore)):
            if len(values := {run.labels.get(key) for run in runs}) > 1:
                pooled = f"{counted(len(values), 'value')} of {key}"
                yield f"Runs of {name} with {pooled} were pooled; name one in that side"
    if any(run.delegation in ("none", "failed") for run in old):
        yield f"The delegate was not applied in {old[0].side.name}"


def _unlike_lengths(old: Sequence[ComparedRun], new: Sequence[ComparedRun]) -> bool:
    def passes(run: ComparedRun) -> float | None:
        return max(run.passes.values(), default=None)

    def duration(run: ComparedRun) -> float | None:
        means = (
            n * run.values.get(MetricKey("latency_mean", path), 0) for path, n in run.passes.items()
        )
        return run.duration_ms or max(means, default=None)

    # A benchmark runs for a set count or a set time, and the other follows from its speed.
    ratios = []
    for length in (passes, duration):
        before, after = ([each for each in map(length, runs) if each] for runs in (old, new))
        if before and after:
            ratios.append(median(after) / median(before))
    return bool(ratios) and (min(ratios) > _UNLIKE_LENGTH or max(ratios) < 1 / _UNLIKE_LENGTH)


def _same_recordings(old: Sequence[ComparedRun], new: Sequence[ComparedRun]) -> bool:
    timed = any(run.passes or run.layers is not None for run in old)
    return timed and [run.values for run in old] == [run.values for run in new]


def _gaps(
    cell: DeviceRuns,
    old: Sequence[ComparedRun],
    new: Sequence[ComparedRun],
    figures: Sequence[Measured],
) -> Iterator[str]:
    if not any(cell in each.pairs for each in figures):
        yield "No figure that both sides measured"
    for each in figures:
        key, pair = each.key, each.pairs.get(cell)
        if pair and pair.df + 2 == len(old) + len(new):
            continue
        title = metric_title(*key, with_name=" -> " in key.name)
        if any(run.values.get(key, 1) <= 0 for run in (*old, *new)):
            yield f"Runs whose {title} reads 0 were left out of it"
        elif pair:
            yield f"Some runs lack {title}"
        elif any(key in run.values for run in new):
            yield f"Only {new[0].side.name} has {title}, so it was not compared"
