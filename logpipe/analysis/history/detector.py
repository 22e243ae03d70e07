"""Steps and drifts in one metric of a fleet, as a pure function on arrays."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from logpipe.analysis.history.device_shifts import (
    Detection,
    DeviceFit,
    combine,
    devices_changed,
    measure_on_each,
    same_shift,
    standing_apart,
)
from logpipe.analysis.history.layer_shares import ShareChanges, find_share_changes
from logpipe.analysis.history.level_model import Floats, Shift
from logpipe.analysis.history.series import SeriesFit, fit_series, robust_noise

LEAST_CHANGE = 0.01
CONFIRMING_Z = 2.5  # a fleet's change must also show within the devices that ran on both sides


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
            combine(shift, only.fit, measure_on_each(devices, shift, only.fit), shared=True)
            for only in devices
            for shift in only.fit.shifts
        ]
    large = [each for each in found if abs(each.size) >= max(LEAST_CHANGE, each.margin)]
    return sorted(large, key=lambda each: (each.end, each.start, each.devices))


def _fit_device(
    index: int, values: Floats, errors: Floats | None, layers: Floats | None, tests: int
) -> DeviceFit:
    builds = np.flatnonzero(np.isfinite(values[:, index]))
    own = values[builds, index]
    repeats = np.zeros(len(builds)) if errors is None else errors[builds, index] ** 2
    # Repeats shrink only the run-to-run part of the noise. The rest belongs to the night.
    variances = repeats + max(robust_noise(own) ** 2 - repeats.mean(), 1e-12)
    times, share_changes = None, ShareChanges(builds[:0])
    if layers is not None and layers[builds, index].any():
        times = layers[builds, index]
        share_changes = find_share_changes(builds, times, repeated=bool(repeats[0]))
    least_noise = math.sqrt(repeats.mean())
    fit = fit_series(builds, own, variances / variances.mean(), share_changes, least_noise, tests)
    return DeviceFit(index, fit, share_changes, times)


def _in_fleet(devices: Sequence[DeviceFit], builds: int) -> Iterator[Detection]:
    """Take out what only some devices did, then search the mean of all for what they share."""
    private: dict[int, list[Shift]] = {device.column: [] for device in devices}
    shared: list[Shift] = []  # most devices find these, and measuring them once is enough
    for device in devices:
        for shift in device.fit.shifts:
            if any(same_shift(shift, known) for known in shared):
                continue
            readings = measure_on_each(devices, shift, device.fit)
            changed, apart = devices_changed(readings), standing_apart(readings)
            if len(changed) < len(readings):
                apart += changed
            if own := [each for each in apart if each.device.column == device.column]:
                private[device.column].append(shift)
                yield combine(shift, device.fit, own[:1], shared=False)
            elif not apart and len(readings) > len(devices) / 2:
                shared.append(shift)

    fleet = _fit_fleet(devices, private, builds)
    for shift, error in zip(fleet.shifts, fleet.solution.errors, strict=True):
        readings = measure_on_each(devices, shift, fleet)
        rest = [
            r for r in readings if not any(same_shift(shift, s) for s in private[r.device.column])
        ]
        if not (changed := devices_changed(rest)):
            continue
        together = combine(shift, fleet, changed, shared=True)
        if abs(together.size) < CONFIRMING_Z * together.error:
            continue
        if len(changed) == len(rest) > len(readings) / 2:
            # Noise that the devices share shows only in their mean.
            yield replace(together, error=max(together.error, float(error)))
        else:
            yield from (combine(shift, fleet, [each], shared=False) for each in changed)


def _fit_fleet(
    devices: Sequence[DeviceFit], private: dict[int, list[Shift]], count: int
) -> SeriesFit:
    """Fit the weighted mean of the devices, each less its own speed and its own changes."""
    values, weights, outliers, jumps = np.zeros((4, count, len(devices)))
    usual_noise = float(np.median([device.fit.model.noise for device in devices]))
    for column, (index, fit, share_changes, _) in enumerate(devices):
        builds = fit.model.builds
        values[builds, column] = fit.model.values
        for shift, size in zip(fit.shifts, fit.solution.sizes, strict=True):
            if shift in private[index]:
                values[builds, column] -= size * shift.progress(builds)
        weights[builds, column] = max(fit.model.noise, usual_noise) ** -2
        outliers[builds, column] = fit.outliers
        jumps[share_changes.jumps, column] = 1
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
    drifting = 2 * sum(device.share_changes.drifting for device in devices) > len(devices)
    share_changes = ShareChanges(np.flatnonzero(2 * jumps.sum(axis=1) > ran), drifting)
    variances = 1 / totals
    least_noise = math.sqrt(variances.mean()) if len(builds) < 10 else 0
    return fit_series(builds, mean, variances / variances.mean(), share_changes, least_noise, 1)
