"""Steps and drifts in one series of logarithms, with a value per build."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from logpipe.analysis.history.layer_shares import ShareChanges
from logpipe.analysis.history.level_model import Floats, Indexes, LevelModel, Mask, Shift, Solution

# What a shift must add to the log likelihood. A step also pays for the choice of its build.
STEP_COST = 2.5
DRIFT_COST = 3.0
DRIFT_END_COST = 3.5  # for each end of a drift that is not an end of the series
JUMP_CREDIT = 6.0  # off a step at a build where the layers' shares jump
DRIFT_CREDIT = 3.0  # off a drift, if a layer's share drifts

SETTLED_BUILDS = 3  # a new level has to last this long
OUTLIER_Z = 3.0
SUSPECT_Z = 4.5
LEAST_NOISE = 0.001
ASSUMED_NOISE = 0.01  # at least, where there are too few builds to measure it

FEWEST_BUILDS = 5
LONG_BUILDS = 300
_WIDE_BUILDS = 11
_MOST_SHIFTS = 10  # in one search; a series with more is searched in parts
_HOPELESS = 10.0  # this far under the best set, the search ends
_PATIENCE = 3  # shifts that are tried beyond the best set, since several can hide each other


@dataclass(frozen=True, slots=True)
class SeriesFit:
    model: LevelModel
    shifts: list[Shift]
    suspect: Shift | None  # the last of `shifts`, if it is too recent to be sure of
    outliers: Mask
    solution: Solution


def fit_series(
    builds: Indexes,
    values: Floats,
    variances: Floats,
    share_changes: ShareChanges,
    least_noise: float,
    tests: int,
) -> SeriesFit:
    """Find the shifts in two or more values.

    `variances` are relative, and about 1. `tests` is the number of series that are searched
    along with this one, which raises the bar.
    """
    noise = max(robust_noise(values), least_noise, LEAST_NOISE)
    shares_jumped = np.isin(builds[1:], share_changes.jumps)
    level = _rough_level(values, np.flatnonzero(shares_jumped) + 1, noise)

    def around(level: Floats) -> tuple[LevelModel, Mask]:
        """Give each outlier so large a variance that it counts as one ordinary miss."""
        squares = ((values - level) / noise) ** 2
        far = squares > OUTLIER_Z**2 * variances
        return LevelModel(builds, values, np.where(far, squares, variances), noise), far

    rough, were_outliers = around(level)
    shifts = _search(rough, share_changes, were_outliers, math.log(tests))
    level = rough.solve(shifts).level  # which is a better one to tell outliers by
    model, outliers = around(level)
    clear = np.maximum(rough.variances, model.variances) > SUSPECT_Z**2
    if (clear & (outliers != were_outliers)).any():
        shifts = _search(model, share_changes, outliers, math.log(tests))
        level = model.solve(shifts).level

    if suspect := _suspect(model, shifts, (values - level) / np.sqrt(variances), outliers):
        outliers = outliers & (builds < suspect.end)
        model = LevelModel(builds, values, np.where(outliers, model.variances, variances), noise)
        shifts = [*shifts, suspect]
    return SeriesFit(model, shifts, suspect, outliers, model.solve(shifts))


def robust_noise(values: Floats) -> float:
    """Estimate the noise from neighbours' differences, leaving out those of steps and outliers."""
    differences = np.diff(values)
    if len(values) < FEWEST_BUILDS:
        smaller = np.sort(np.abs(differences))[:-1]
        return max(ASSUMED_NOISE, float(smaller[0]) if len(smaller) else 0)
    sizes = np.sort(np.abs(differences - _slope(values)))
    kept = sizes[: len(sizes) * 3 // 4]
    rough = float(kept.mean()) / 0.75  # what that mean is for normal noise of 1
    usual = sizes[sizes <= 4 * rough]
    return float(np.sqrt(np.mean(usual**2) / 2))


def _slope(values: Floats) -> float:
    """Return the usual difference of neighbours, if nearly all of them have one sign."""
    differences = np.sort(np.diff(values))
    count = len(differences)
    steady = count >= 6 and differences[count // 5] * differences[-1 - count // 5] > 0
    return float(differences[count // 2]) if steady else 0.0


def _rough_level(values: Floats, cuts: Indexes, noise: float) -> Floats:
    """Follow the levels that last `SETTLED_BUILDS` in a row, or that start at one of `cuts`."""
    trend = _slope(values) * np.arange(len(values))
    parts = []
    for part in np.split(values - trend, cuts[cuts < len(values) - 1]):
        narrow = _running_median(part, 2 * SETTLED_BUILDS - 1)
        if len(part) >= _WIDE_BUILDS:  # slow runs that are close together can fool a narrow median
            wide = _running_median(part, _WIDE_BUILDS)
            side = np.sign(part - wide) * (np.abs(part - wide) > 2 * noise)
            ones = np.ones(SETTLED_BUILDS)
            starts = np.abs(np.convolve(side, ones, "valid")) == SETTLED_BUILDS
            away = (np.abs(narrow - wide) > OUTLIER_Z * noise) & (np.convolve(starts, ones) == 0)
            narrow = np.where(away, wide, narrow)
        parts.append(narrow)
    return np.concatenate(parts) + trend


def _running_median(values: Floats, width: int) -> Floats:
    count = len(values)
    if count < width:  # of an even number of values, the newest is left out
        return np.full(count, np.median(values[: count - 1 + count % 2]))
    medians = np.sort(sliding_window_view(values, width))[:, width // 2]
    return medians[np.clip(np.arange(count) - width // 2, 0, len(medians) - 1)]


def _choose(
    model: LevelModel, share_changes: ShareChanges, outliers: Mask, extra_cost: float
) -> list[Shift]:
    """Choose the shifts that give the most evidence after their costs."""
    builds = model.builds
    shares_jumped = np.isin(builds[1:], share_changes.jumps)
    step_costs = STEP_COST + extra_cost + math.log(len(shares_jumped)) - JUMP_CREDIT * shares_jumped
    first, last = model.drifts
    inner_ends = (first > builds[0]).astype(float) + (last < builds[-1])
    drift_costs = DRIFT_COST + extra_cost + DRIFT_END_COST * inner_ends
    drift_costs -= DRIFT_CREDIT * share_changes.drifting
    sound = np.append(0, np.cumsum(~outliers))  # how many values before each are no outliers
    costs: dict[Shift, float] = {}

    def score(shifts: Sequence[Shift]) -> float:
        return model.evidence(shifts) - sum(costs[shift] for shift in shifts)

    def extended(shifts: list[Shift]) -> tuple[float, list[Shift]]:
        steps, drifts = model.evidence_with_one_more(shifts)
        edges = np.searchsorted(builds, [each.end for each in shifts if not each.gradual])
        room = np.abs(sound[1:-1, None] - sound[[0, *edges, -1]]).min(axis=1)
        steps[(room < SETTLED_BUILDS) & ~shares_jumped] = steps[-1] = -np.inf
        steps[edges[edges > 1] - 2] = steps[edges] = -np.inf  # one build alone is never a level
        for each in shifts:
            if each.gradual:
                drifts[(first < each.end) & (last > each.start)] = -np.inf
        gains = np.concatenate([steps - step_costs, drifts - drift_costs])
        best = int(gains.argmax())
        if best < len(steps):
            shift, cost = Shift(int(builds[best]), int(builds[best + 1])), step_costs[best]
        else:
            at = best - len(steps)
            shift, cost = Shift(int(first[at]), int(last[at]), gradual=True), drift_costs[at]
        costs[shift] = cost
        return gains[best] - sum(costs[each] for each in shifts), [*shifts, shift]

    best: tuple[float, list[Shift]] = (score([]), [])
    latest = best
    while len(latest[1]) < min(len(best[1]) + _PATIENCE, _MOST_SHIFTS, len(builds) // 2):
        latest = extended(latest[1])
        if latest[0] < best[0] - _HOPELESS:
            break
        best = max(best, latest)

    improved = len(best[1]) < _MOST_SHIFTS
    while improved:  # a shift chosen early may be misplaced, or needless, given the later ones
        improved = False
        for shift in best[1][:-1]:  # the last was chosen given all the others
            rest = [each for each in best[1] if each != shift]
            other = max((score(rest), rest), extended(rest))
            if other[0] > best[0] + 1e-3:
                best, improved = other, True
                break
    return sorted(best[1])


def _search(
    model: LevelModel, share_changes: ShareChanges, outliers: Mask, extra_cost: float
) -> list[Shift]:
    """Find the shifts. A long or eventful series is cut at a step, to keep the time near linear."""

    def within(rows: slice) -> list[Shift]:
        return _search(model.part(rows), share_changes, outliers[rows], extra_cost)

    count = len(model.builds)
    steps = []
    if count > LONG_BUILDS:
        middle = within(slice(count // 2 - LONG_BUILDS // 4, count // 2 + LONG_BUILDS // 4))
        steps = [shift for shift in middle if not shift.gradual]
    if not steps:
        shifts = _choose(model, share_changes, outliers, extra_cost)
        steps = [shift for shift in shifts if not shift.gradual]
        if len(shifts) < _MOST_SHIFTS or not steps:
            return shifts
    cut = steps[len(steps) // 2]
    row = int(np.searchsorted(model.builds, cut.end))
    sides = (slice(row), slice(row, None))
    before, after = (within(rows) if len(model.builds[rows]) > 1 else [] for rows in sides)
    return [*before, cut, *after]


def _suspect(
    model: LevelModel, shifts: list[Shift], residuals: Floats, outliers: Mask
) -> Shift | None:
    """Return a step before the last values, if they lie further out than past spikes did."""
    alike = outliers & (np.sign(residuals) == np.sign(residuals[-1]))
    count = 2 if len(alike) > 2 and alike[-2:].all() else int(alike[-1])
    if not count or any(shift.end >= model.builds[-count] for shift in shifts if not shift.gradual):
        return None
    spikes = np.abs(residuals[:-count][alike[:-count]])
    bar = max(SUSPECT_Z * model.noise / math.sqrt(count), spikes.max(initial=0) * (count == 1))
    if np.abs(residuals[-count:]).min() <= bar:
        return None
    return Shift(int(model.builds[-count - 1]), int(model.builds[-count]))
