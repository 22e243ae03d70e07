"""What the baseline delivered or measured and the candidate does not. It never passes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from logpipe.analysis.compare.checks import check_on
from logpipe.analysis.compare.evidence import ComparedRun
from logpipe.analysis.compare.measured import Measured
from logpipe.analysis.compare.pairing import DeviceRuns, Group
from logpipe.analysis.compare.result import Check, Verdict
from logpipe.analysis.compare.sides import Side
from logpipe.analysis.configurations import usable
from logpipe.analysis.titles import metric_title
from logpipe.model.metrics import SLOWEST_PAD, TYPICAL_LATENCY, MetricKey
from logpipe.store.selection import among
from logpipe.text import quantity

ARROW = " -> "  # between the source and the sink in the name of a pipeline's path

Runs = Sequence[ComparedRun]


def follow_renames(group: Group) -> list[str]:
    """Give a renamed source or sink its baseline's name, where its links leave no doubt."""
    notes: dict[str, None] = {}
    for cell in group.paired:
        old, new = usable(cell.baseline), usable(cell.candidate)
        gone, came = _ends(old) - _ends(new), _ends(new) - _ends(old)
        if not (gone and came):
            continue
        before, after = _by_neighbours(old, gone), _by_neighbours(new, came)
        for links, names in after.items():
            if len(names) == len(before.get(links, ())) == 1:
                was, now = before[links][0], names[0]
                for run in new:
                    _rename(run, now, was)
                notes[f"{now} was compared with {was}, as it has the same links."] = None
    return list(notes)


def lost(group: Group, figures: Sequence[Measured]) -> Iterator[Check]:
    """Find the paths, sinks and measurements that a device's candidate runs lack."""
    for cell in group.paired:
        old, new = usable(cell.baseline), usable(cell.candidate)
        if not (old and new):
            continue
        if _timed(old) and not _timed(new):
            message = f"no timing, unlike the baseline ({new[0].title})"
            yield check_on(group, cell, "measurement", "inconclusive", message)
            continue
        reported: set[str] = set()  # a dead sink is one fault, though it ends several metrics
        for each in figures:
            subject = each.key.name.rpartition(ARROW)[2]
            if subject not in reported and (found := _lost(each, cell, old, new)):
                reported.add(subject)
                yield check_on(group, cell, "measurement", *found)


def not_run(groups: Sequence[Group], candidate: Side) -> Iterator[Check]:
    """Find the configurations and devices that only the baseline has."""
    for group in groups:
        for cell in group.cells:
            if usable(cell.baseline) and not cell.candidate:
                yield check_on(
                    group, cell, "coverage", "inconclusive", f"no run of {candidate.name}"
                )


def _lost(measured: Measured, cell: DeviceRuns, old: Runs, new: Runs) -> tuple[Verdict, str] | None:
    key, metric = measured.key, measured.metric
    title = metric_title(*key, with_name=ARROW in key.name)
    before, after = ([run.values[key] for run in runs if key in run.values] for runs in (old, new))
    # A change to or from zero has no ratio, but these two are plainly worse.
    stopped = metric.higher_is_better and any(before)
    if (
        before
        and after
        and cell not in measured.pairs
        and (stopped or (metric.exact and any(after)))
    ):
        was, now = quantity(max(before), metric.unit), quantity(max(after), metric.unit)
        return "regression", f"{title} went from {was} to {now}"
    if not before or min(before) <= 0:
        return None
    if metric.higher_is_better and after and min(after) <= 0:
        return "inconclusive", f"{title} is 0 in {after.count(0)} of {len(new)} runs"
    is_path = key.metric in TYPICAL_LATENCY and ARROW in key.name
    if is_path and len(before) == len(old) and (found := _undelivered(key, old, new)):
        return found
    if after or new[0].reader_version < old[0].reader_version:
        return None
    older = old[0].reader_version < new[0].reader_version
    advice = ", which an older logpipe read: ingest it again" if older else ""
    return "inconclusive", f"{title} was not measured, unlike in the baseline{advice}"


def _undelivered(key: MetricKey, old: Runs, new: Runs) -> tuple[Verdict, str] | None:
    """Judge a pipeline's path that whole runs lack although they time other paths."""
    lacking = [run for run in new if run.status == "ok" and run.passes and key not in run.values]
    if not lacking:
        return None
    if came := sorted(_ends(new) - _ends(old)):
        return "inconclusive", f"{key.name} is gone, and may be renamed: {came[0]} is new"
    usual = min(run.passes.get(key.name, 0) for run in old)
    message = f"{key.name} delivered 0 frames, against {usual:,} in the baseline"
    if any(key in run.values for run in new):
        return "inconclusive", f"{message}, in {len(lacking)} of {len(new)} runs"
    return "regression", message


def _timed(runs: Runs) -> bool:
    return any(not key.metric.startswith("memory_") for run in runs for key in run.values)


def _ends(runs: Runs) -> set[str]:
    """List the sources and sinks that have a metric."""
    keys = {key for run in runs for key in run.values} - {SLOWEST_PAD}
    named = (key.name for key in keys if ARROW in key.name or key.metric == "throughput")
    return {end for name in named for end in name.split(ARROW)}


def _by_neighbours(runs: Runs, elements: set[str]) -> dict[frozenset[tuple[str, str]], list[str]]:
    """Group elements by their links, in which their own names are left blank."""
    links = runs[0].side.database.execute(
        "SELECT DISTINCT upstream, downstream FROM _logpipe.links "
        f"JOIN _logpipe.runs USING (run_id) WHERE {among(run.name for run in runs)}"
    )
    found = defaultdict(list)
    for element in elements:
        own = {(up, "") for up, down in links if down == element}
        own |= {("", down) for up, down in links if up == element}
        if own:
            found[frozenset(own)].append(element)
    return found


def _rename(run: ComparedRun, name: str, to: str) -> None:
    def renamed(path: str) -> str:
        return ARROW.join(to if end == name else end for end in path.split(ARROW))

    run.values = {key._replace(name=renamed(key.name)): value for key, value in run.values.items()}
    run.passes = {renamed(path): count for path, count in run.passes.items()}
