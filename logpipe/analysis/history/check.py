"""`check`: one build against the steady stretch before it, and against budgets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from logpipe.analysis.compare import evidence, pairing
from logpipe.analysis.compare.evidence import ComparedRun
from logpipe.analysis.compare.gate import Rules, compare_groups
from logpipe.analysis.compare.pairing import DeviceRuns, Group
from logpipe.analysis.compare.result import Check, Comparison, worst
from logpipe.analysis.compare.verdicts import judge
from logpipe.analysis.configurations import usable
from logpipe.analysis.history.baseline import drop_retired, narrow_to_steady
from logpipe.analysis.history.candidate import Sides, stored_sides
from logpipe.analysis.history.grid import RunLayers, load_layers
from logpipe.analysis.history.layer_shares import find_share_changes
from logpipe.analysis.history.night_noise import NightNoise
from logpipe.analysis.titles import group_title
from logpipe.errors import LogpipeError
from logpipe.store.database import Database
from logpipe.store.selection import Where
from logpipe.text import listed

NO_BASELINE = "no earlier build"


def check_newest(database: Database, where: Where | None = None) -> Comparison | None:
    """Check the newest build of the runs that match `where`, or return None without two builds."""
    sides = stored_sides(database, {}, where or {})
    return check_sides(sides, Rules()) if sides.earlier else None


def check_sides(sides: Sides, rules: Rules) -> Comparison:
    """Judge a candidate. With neither a baseline nor a budget, the verdict is inconclusive."""
    earlier, candidate = sides.earlier, sides.candidate
    both = [earlier, candidate] if earlier else [candidate]
    rules.check_labels(both)
    *before, new = evidence.load(*both)
    order = {build.name: build.position for build in sides.builds}
    old = sorted((run for runs in before for run in runs), key=lambda run: order[run.build or ""])
    ignore = {*rules.ignore_labels, *candidate.keys, "build"}
    if candidate.problems is not None:  # it is a path
        _lend_labels(old, new)
    groups = drop_retired(pairing.pair(old, new, ignore), order)

    layers = load_layers(earlier.database, earlier.condition) if earlier else {}
    recent = {cell: cell.baseline for group in groups for cell in group.paired}
    drifting = [group for group in groups if narrow_to_steady(group, order, layers)]
    base = replace(
        earlier or candidate, name=_baseline_name(groups, order), problems=None, copies=()
    )
    for run in old:
        run.side = base
    shares_jumped = partial(
        _shares_jump, old=layers, new=load_layers(candidate.database, candidate.condition)
    )
    found = compare_groups(
        base,
        candidate,
        groups,
        replace(rules, ignore_labels=ignore, require_all=True),
        partial(judge, estimator=NightNoise(recent, shares_jumped)),
    )

    warnings = [*filter(None, sides.notes)]
    if drifting:
        titles = listed([group_title(group.source, group.labels) for group in drifting], 3, "; ")
        warnings.append(f"Drifting over the builds, which `logpipe history` shows: {titles}.")
    if old:
        try:
            pairing.require_a_pair(groups, old, new, ignore)
        except LogpipeError as error:
            warnings.append(" ".join(str(error).split()))
    found = replace(found, warnings=(*warnings, *found.warnings))
    return found if found.metrics else _without_baseline(found, new, has_builds=bool(old))


def _without_baseline(
    found: Comparison, new: Sequence[ComparedRun], *, has_builds: bool
) -> Comparison:
    """Let budgets alone decide, if there are any, but never pass a run that failed."""
    checks = list(found.checks)
    if failed := [run.title for run in new if run.status == "failed"]:
        checks.append(Check(None, {}, None, "failure", "inconclusive", f"{failed[0]} failed"))
    if not any(check.kind == "budget" for check in checks):
        message = (
            "no earlier build has a measurement in common with it"
            if has_builds
            else "nothing to check it against: ingest an earlier build, or give budgets in --limits"
        )
        checks.append(Check(None, {}, None, "coverage", "inconclusive", message))
    return replace(found, checks=tuple(checks), verdict=worst(check.verdict for check in checks))


def _lend_labels(old: Sequence[ComparedRun], new: Sequence[ComparedRun]) -> None:
    """Give a path's runs the labels they lack, if the user gave all stored runs the same one."""
    for source in {run.source for run in new} & {run.source for run in old}:
        stored = [run for run in old if run.source == source]
        shared = set.intersection(*(set(run.labels.items()) for run in stored))
        lent = {key: value for key, value in shared if key not in stored[-1].logged}
        identity = {key: value for key, value in lent.items() if key in stored[-1].identity}
        for run in new:
            if run.source == source:
                run.labels, run.identity = lent | run.labels, identity | run.identity
                run.device = run.labels.get("device")


def _baseline_name(groups: Sequence[Group], order: Mapping[str, int]) -> str:
    paired = [cell for group in groups for cell in group.paired]
    cells = paired or [cell for group in groups for cell in group.cells]
    used = {run.build or "" for cell in cells for run in cell.baseline}
    builds = sorted(used, key=order.__getitem__) or list(order)[-1:]
    if len(builds) > 1:
        return f"builds {builds[0]} to {builds[-1]}"
    return f"build={builds[0]}" if builds else NO_BASELINE


def _shares_jump(
    cell: DeviceRuns, old: Mapping[str, RunLayers], new: Mapping[str, RunLayers]
) -> bool:
    """Say whether the candidate's time is split among the layers unlike in the baseline."""
    before = [old[run.name] for run in usable(cell.baseline) if run.name in old]
    after = [new[run.name] for run in usable(cell.candidate) if run.name in new]
    if not (before and after):
        return False
    rows = [dict(zip(each.names, each.medians, strict=True)) for each in (*before, *after)]
    names = sorted({name for row in rows for name in row})
    times = np.array([[row.get(name, 0.0) for name in names] for row in rows])
    return len(before) in find_share_changes(np.arange(len(rows)), times, repeated=False).jumps
