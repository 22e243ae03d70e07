"""Steps and drifts in one metric of a fleet, as a pure function on arrays."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from logpipe.analysis.history.level_model import Floats, Indexes, LevelModel, Shift, Solution
from logpipe.analysis.history.result import Kind
from logpipe.analysis.history.series import SeriesFit, fit_series, robust_noise
from logpipe.analysis.history.witness import LayerShift, Witness, explaining_layer, watch_shares

LEAST_CHANGE = 0.01
CONFIRMING_Z = 2.5  # a fleet's change must also show within the devices that ran on both sides
DEVICE_SPREAD = 0.25  # how much the size of a change that all devices share differs among them
SUBSET_COST = 2.0  # in log likelihood, for saying that only some devices changed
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
        return self.error * float(stdtrit(self.df, 0.975))


class _Device(NamedTuple):
    index: int
    fit: SeriesFit
    witness: Witness
    layers: Floats | None  # at the builds of `fit`


class _Reading(NamedTuple):
    """One shift, as one device saw it."""

    device: _Device
    shifts: list[Shift]  # the first is the one in question
    solution: Solution

    @property
    def size(self) -> float:
        return float(self.solution.sizes[0])

    @property
    def error(self) -> float:
        return float(self.solution.errors[0])


def detect(
    values: Floats, errors: Floats | None = None, layers: Floats | None = None
) -> list[Detection]:
    """Find the changes in `values`: logarithms, builds by devices, NaN where nothing ran.

    `errors` are their standard errors as far as repeats show them. `layers` adds an axis, and
    holds the layers' times in the unit of `exp(values)`, or 0.
    """
    if not (np.fmax.reduce(values) - np.fmin.reduce(values) >= LEAST_CHANGE).any():
        return []
    columns = np.flatnonzero(np.isfinite(values).sum(axis=0) > 1)
    devices = [_fit_device(int(at), values, errors, layers, len(columns)) for at in columns]
    if len(devices) > 1:
        found = list(_in_fleet(devices, len(values)))
    else:
        found = [
            _detection(shift, only.fit, _read(devices, shift, only.fit), shared=True)
            for only in devices
            for shift in only.fit.shifts
        ]
    large = [each for each in found if abs(each.size) >= max(LEAST_CHANGE, each.margin)]
    return sorted(large, key=lambda each: (each.end, each.start, each.devices))


def _fit_device(
    index: int, values: Floats, errors: Floats | None, layers: Floats | None, tests: int
) -> _Device:
    builds = np.flatnonzero(np.isfinite(values[:, index]))
    own = values[builds, index]
    repeats = np.zeros(len(builds)) if errors is None else errors[builds, index] ** 2
    # Repeats shrink only the run-to-run part of the noise. The rest belongs to the night.
    variances = repeats + max(robust_noise(own) ** 2 - repeats.mean(), 1e-12)
    times, witness = None, Witness(builds[:0])
    if layers is not None and layers[builds, index].any():
        times = layers[builds, index]
        witness = watch_shares(builds, times, repeated=bool(repeats[0]))
    least_noise = math.sqrt(repeats.mean())
    fit = fit_series(builds, own, variances / variances.mean(), witness, least_noise, tests)
    return _Device(index, fit, witness, times)


def _in_fleet(devices: Sequence[_Device], builds: int) -> Iterator[Detection]:
    """Take out what only some devices did, then search the mean of all for what they share."""
    private: dict[int, list[Shift]] = {device.index: [] for device in devices}
    for device in devices:
        for shift in device.fit.shifts:
            readings = _read(devices, shift, device.fit)
            changed = _changed(readings)
            own = [each for each in changed if each.device is device]
            if own and len(changed) < len(readings):
                private[device.index].append(shift)
                yield _detection(shift, device.fit, own, shared=False)

    fleet = _fit_fleet(devices, private, builds)
    for shift, error in zip(fleet.shifts, fleet.solution.errors, strict=True):
        readings = _read(devices, shift, fleet)
        changed = _changed(readings)
        new = [
            each
            for each in changed
            if not any(_same(shift, known) for known in private[each.device.index])
        ]
        if not new:
            continue
        together = _detection(shift, fleet, new, shared=True)
        if abs(together.size) < CONFIRMING_Z * together.error:
            continue
        if len(new) == len(readings):  # noise that the devices share shows only in their mean
            yield replace(together, error=max(together.error, float(error)))
        else:
            yield from (_detection(shift, fleet, [each], shared=False) for each in new)


def _fit_fleet(
    devices: Sequence[_Device], private: dict[int, list[Shift]], count: int
) -> SeriesFit:
    """Fit the weighted mean of the devices, each less its own speed and its own changes."""
    values, weights, outliers, jumps = np.zeros((4, count, len(devices)))
    usual_noise = float(np.median([device.fit.model.noise for device in devices]))
    for column, (index, fit, witness, _) in enumerate(devices):
        builds = fit.model.builds
        values[builds, column] = fit.model.values
        for shift, size in zip(fit.shifts, fit.solution.sizes, strict=True):
            if shift in private[index]:
                values[builds, column] -= size * shift.progress(builds)
        weights[builds, column] = max(fit.model.noise, usual_noise) ** -2
        outliers[builds, column] = fit.outliers
        jumps[witness.jumps, column] = 1
    ran = (weights > 0).sum(axis=1)
    # What most devices show on one night is left for the fleet's own series to judge.
    weights[(outliers > 0) & (2 * outliers.sum(axis=1) <= ran)[:, None]] = 0
    builds = np.flatnonzero(ran)
    values, weights = values[builds], weights[builds]
    totals = weights.sum(axis=1)
    shares = weights / totals[:, None]
    normal = np.diag(weights.sum(axis=0)) - weights.T @ shares
    centred = values - np.average(values, axis=0, weights=weights + 1e-9 * (values != 0) + 1e-18)
    apart = (weights * (centred - (shares * centred).sum(axis=1, keepdims=True))).sum(axis=0)
    mean = (shares * (centred - np.linalg.lstsq(normal, apart, rcond=1e-9)[0])).sum(axis=1)
    drifting = 2 * sum(device.witness.drifting for device in devices) > len(devices)
    witness = Witness(np.flatnonzero(2 * jumps.sum(axis=1) > ran), drifting)
    variances = 1 / totals
    least_noise = math.sqrt(variances.mean()) if len(builds) < 10 else 0
    return fit_series(builds, mean, variances / variances.mean(), witness, least_noise, 1)


def _read(devices: Sequence[_Device], shift: Shift, source: SeriesFit) -> list[_Reading]:
    """Measure a shift of `source` on each device that ran before and after it."""
    readings = []
    for device in devices:
        own = [each for each in device.fit.shifts if not any(_same(each, s) for s in source.shifts)]
        shifts = [shift, *(each for each in source.shifts if each != shift), *own]
        model = device.fit.model
        if np.ptp(shift.progress(model.builds)) > 0.25:
            solution = model.solve(shifts)
            if solution.errors[0] < 100 * solution.noise:  # else it missed the builds that tell
                readings.append(_Reading(device, shifts, solution))
    return readings


def _same(one: Shift, other: Shift) -> bool:
    reach = 0 if one.gradual else _NEARBY
    overlap = one.start < other.end + reach and other.start < one.end + reach
    return one.gradual == other.gradual and overlap


def _changed(readings: list[_Reading]) -> list[_Reading]:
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


def _detection(
    shift: Shift, source: SeriesFit, readings: Sequence[_Reading], *, shared: bool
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
        devices=tuple(each.device.index for each in readings),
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


def _layer(readings: Sequence[_Reading], scales: Floats, weights: Floats) -> LayerShift | None:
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
