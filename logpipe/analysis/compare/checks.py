"""Verdicts that need no statistics: runs that now fail, and lost delegates."""

from collections.abc import Iterator, Sequence

from logpipe.analysis.compare.evidence import ComparedRun
from logpipe.analysis.compare.pairing import DeviceRuns, Group
from logpipe.analysis.compare.result import Check, CheckKind, Verdict
from logpipe.analysis.configurations import usable

_TAKEN = {"failed": 0, "none": 0, "partial": 1, "full": 2}  # how much of the model a delegate took


def breakages(group: Group) -> Iterator[Check]:
    """Find the devices on which the candidate fails, or has lost its delegate."""
    for cell in group.paired:
        old, new = usable(cell.baseline), usable(cell.candidate)
        if message := _new_failure(cell):
            yield check_on(group, cell, "failure", "regression", message)
        if message := _lost_delegate(old, new):
            yield check_on(group, cell, "delegate", "regression", message)


def check_on(
    group: Group, cell: DeviceRuns, kind: CheckKind, verdict: Verdict, message: str
) -> Check:
    return Check(group.source, group.labels, cell.device or None, kind, verdict, message)


def _new_failure(cell: DeviceRuns) -> str | None:
    failed = [run for run in cell.candidate if run.status == "failed"]
    worked = len(usable(cell.baseline))
    # Where the baseline fails now and then too, only failing every time is a regression.
    if failed and (worked == len(cell.baseline) or (worked and not usable(cell.candidate))):
        total = len(cell.candidate)
        share = f"{len(failed)} of {total} runs" if total > 1 else "the run"
        return f"{share} failed ({failed[0].title}: {failed[0].failure})"
    return None


def _lost_delegate(old: Sequence[ComparedRun], new: Sequence[ComparedRun]) -> str | None:
    def least(runs: Sequence[ComparedRun]) -> ComparedRun | None:
        known = [run for run in runs if run.delegation]
        return min(known, key=lambda run: _TAKEN[run.delegation or ""], default=None)

    before, after = least(old), least(new)
    if not (old and after and after.delegation):
        return None
    asked = after.labels.get("delegate")
    name = f"{asked} delegate" if asked and asked != "cpu" else "delegate"
    taken = _TAKEN[after.delegation]
    if asked != old[0].labels.get("delegate"):
        # Two delegates need not take the same part, but one that took nothing was never measured.
        lost = not taken
    else:
        lost = bool(before and taken < _TAKEN[before.delegation or ""])
    if not lost:
        return None
    return f"{name} now takes only part of the model" if taken else f"{name} not applied"
