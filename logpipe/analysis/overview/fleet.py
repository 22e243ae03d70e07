"""Which builds ran on which devices, and what is missing."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from logpipe.analysis.history.result import Change
from logpipe.analysis.overview.workloads import Workload


@dataclass(slots=True)
class Slot:
    """One build on one device."""

    runs: int = 0
    failed: int = 0
    partial: int = 0
    missing: list[Workload] = field(default_factory=list)
    """What the device ran at an earlier build and others ran at this one, but it did not."""
    worse: list[Workload] = field(default_factory=list)
    """What got worse in a step that this device first met at this build."""


def slots(
    workloads: Sequence[Workload], changes: Sequence[Change], positions: Mapping[str | None, int]
) -> dict[tuple[str | None, str | None], Slot]:
    """Count the runs by device and build. A device that only runs other models misses nothing."""
    found: dict[tuple[str | None, str | None], Slot] = defaultdict(Slot)
    for workload in workloads:
        devices_of: dict[str | None, set[str | None]] = defaultdict(set)
        for run in workload.runs:
            devices_of[run.build].add(run.device)
            slot = found[run.device, run.build]
            slot.runs += 1
            slot.failed += run.status == "failed"
            slot.partial += run.status == "partial"
        devices_of.pop(None, None)
        known: set[str | None] = set()
        for build, devices in devices_of.items():
            for device in known - devices - {None}:
                found[device, build].missing.append(workload)
            known |= devices
        for change in filter(workload.owns, changes):
            if change.change > 0 and change.kind != "drift":
                for key in _first_met(change, devices_of, positions):
                    found[key].worse += [workload] * (workload not in found[key].worse)
    return dict(found)


def _first_met(
    step: Change,
    devices_of: Mapping[str | None, set[str | None]],
    positions: Mapping[str | None, int],
) -> Iterator[tuple[str | None, str | None]]:
    """Find the first build with the step on each device that also ran before it."""
    waiting: set[str | None] = set()
    for build, devices in devices_of.items():
        if positions[build] < positions[step.build]:
            waiting |= devices if step.device is None else devices & {step.device}
        elif build == step.undone_by:
            return
        else:
            yield from ((device, build) for device in waiting & devices)
            waiting -= devices
