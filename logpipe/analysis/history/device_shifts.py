"""One change as each device saw it: which devices took part, its size, and its layer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from logpipe.analysis.compare.inference import ALPHA, t_critical
from logpipe.analysis.history.layer_shares import LayerShift, ShareChanges, explaining_layer
from logpipe.analysis.history.level_model import Floats, Indexes, LevelModel, Shift, Solution
from logpipe.analysis.history.result import Kind
from logpipe.analysis.history.series import LONG_BUILDS, SeriesFit

DEVICE_SPREAD = 0.25  # how much the size of a change that all devices share differs among them
SUBSET_COST = 2.0  # in log likelihood, for saying that only some devices changed
APART_Z = 4.0
_NEARBY = 2  # steps this many builds apart, on different devices, are taken for one


@dataclass(frozen=True, slots=True)
class Detection:
    """A change. Builds and devices are indexes, and levels are logarithms."""

    kind: Kind
    start: int  # the last build before a step, or the first of a drift
    end: int
    devices: tuple[int, ...]
    shared: bool  # by all the devices that ran
    before: float
    size: float
    error: float
    df: int
    layer: LayerShift | None

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval of `size`."""
        return self.error * t_critical(ALPHA, self.df)


class DeviceFit(NamedTuple):
    column: int
    fit: SeriesFit
    share_changes: ShareChanges
    layers: Floats | None  # at the builds of `fit`


class DeviceShift(NamedTuple):
    """One shift, as one device saw it."""

    device: DeviceFit
    shifts: list[Shift]  # the first is the one in question
    solution: Solution

    @property
    def size(self) -> float:
        return float(self.solution.sizes[0])

    @property
    def error(self) -> float:
        return float(self.solution.errors[0])


def measure_on_each(
    devices: Sequence[DeviceFit], shift: Shift, source: SeriesFit
) -> list[DeviceShift]:
    """Measure a shift of `source` on each device that ran before and after it."""
    readings = []
    for whole in devices:
        device = _around(whole, shift)
        first, last = device.fit.model.builds[[0, -1]]
        others, own = (
            [
                each
                for each in fit.shifts
                if each != shift and each.end > first and each.start < last
            ]
            for fit in (source, device.fit)
        )
        known = [shift, *others]
        shifts = known + [each for each in own if not any(same_shift(each, k) for k in known)]
        model = device.fit.model
        if np.ptp(shift.progress(model.builds)) > 0.25:
            solution = model.solve(shifts)
            if solution.errors[0] < 100 * solution.noise:  # else it missed the builds that tell
                readings.append(DeviceShift(device, shifts, solution))
    return readings


def _around(device: DeviceFit, shift: Shift) -> DeviceFit:
    """Cut a long series down to the builds near a shift. The others say little of its size."""
    builds = device.fit.model.builds
    if len(builds) <= LONG_BUILDS:
        return device
    start, end = np.searchsorted(builds, shift[:2])
    rows = slice(max(start - LONG_BUILDS // 3, 0), end + LONG_BUILDS // 3)
    layers = None if device.layers is None else device.layers[rows]
    return device._replace(
        fit=replace(device.fit, model=device.fit.model.part(rows)), layers=layers
    )


def same_shift(one: Shift, other: Shift) -> bool:
    reach = 0 if one.gradual else _NEARBY
    overlap = one.start < other.end + reach and other.start < one.end + reach
    return one.gradual == other.gradual and overlap


def devices_changed(readings: list[DeviceShift]) -> list[DeviceShift]:
    """Choose between "all devices changed" and "only those that moved furthest did"."""
    if not readings:
        return []
    sizes, errors = np.array([(each.size, each.error) for each in readings]).T
    count = len(readings)

    def misfit(chosen: Indexes) -> float:
        means, variances = np.zeros(count), errors**2
        means[chosen] = np.average(sizes[chosen], weights=1 / variances[chosen])
        variances = variances + (DEVICE_SPREAD * means) ** 2
        cost = SUBSET_COST + math.log(math.comb(count, len(chosen))) if len(chosen) < count else 0
        return float(((sizes - means) ** 2 / variances + np.log(variances)).sum() / 2 + cost)

    order = np.argsort(sizes / errors)
    options = [side[:length] for side in (order, order[::-1]) for length in range(1, count + 1)]
    return [readings[at] for at in sorted(min(options, key=misfit))]


def standing_apart(readings: list[DeviceShift]) -> list[DeviceShift]:
    """Find the devices that clearly moved twice as far as most, or the other way."""
    if len(readings) < 2:
        return []
    usual = sorted(readings, key=lambda each: abs(each.size))[(len(readings) - 1) // 2]
    return [
        each
        for each in readings
        if abs(each.size) > abs(usual.size)
        and abs(each.size - usual.size)
        > max(abs(usual.size), APART_Z * math.hypot(each.error, usual.error))
    ]


def combine(
    shift: Shift, source: SeriesFit, readings: Sequence[DeviceShift], *, shared: bool
) -> Detection:
    """Combine the devices' readings. The steadier a device is, the more it counts."""
    sizes, errors = np.array([(each.size, each.error) for each in readings]).T
    weights = 1 / (errors**2 + sizes.var())
    weights /= weights.sum()
    size = float(weights @ sizes)
    levels = np.array(
        [_level_before(each.device.fit.model, each.solution, shift) for each in readings]
    )
    before = float(levels.mean())
    builds = source.model.builds if shared else readings[0].device.fit.model.builds
    start, end = shift.start, shift.end
    if not shift.gradual:
        start, end = int(builds[builds < end][-1]), int(builds[builds >= end][0])
    return Detection(
        kind="drift" if shift.gradual else "suspect" if shift == source.suspect else "step",
        start=start,
        end=end,
        devices=tuple(each.device.column for each in readings),
        shared=shared,
        before=before,
        size=size,
        error=float(np.sqrt(weights**2 @ errors**2)),
        df=sum(each.solution.df for each in readings),
        layer=_layer(readings, np.exp(before - levels), weights),
    )


def _level_before(model: LevelModel, solution: Solution, shift: Shift) -> float:
    at = max(int(np.searchsorted(model.builds, shift.start, side="right")) - 1, 0)
    return float(solution.level[at] - solution.sizes[0] * shift.progress(model.builds)[at])


def _layer(readings: Sequence[DeviceShift], scales: Floats, weights: Floats) -> LayerShift | None:
    """Measure the same shifts in each layer's time, with the devices brought to one speed."""
    parts, kept = [], []
    for (device, shifts, _), scale, weight in zip(readings, scales, weights, strict=True):
        if device.layers is None:
            continue
        model = device.fit.model
        timed = device.layers.any(axis=1)
        progress = np.column_stack([shift.progress(model.builds[timed]) for shift in shifts])
        if not np.ptp(progress[:, 0]):
            continue
        # Least squares on a constant and the shifts, on the builds nearest to this one.
        distance = np.maximum(shifts[0].start - model.builds, model.builds - shifts[0].end).clip(0)
        root = (1 / np.sqrt(model.variances) / (1 + (distance / 10) ** 2))[timed, None]
        design = np.column_stack([np.ones(len(progress)), progress])
        times = np.column_stack([device.layers, np.exp(model.values)])[timed]
        fitted = np.linalg.lstsq(design * root, times * root)[0]
        done = [each.progress(np.array([shifts[0].start]))[0] for each in shifts]
        parts.append(scale * np.array([[1, *done] @ fitted, fitted[1]]))
        kept.append(weight)
    if not parts:
        return None
    before, deltas = np.average(parts, axis=0, weights=kept)
    return explaining_layer(before[:-1], deltas[:-1], float(deltas[-1]))
