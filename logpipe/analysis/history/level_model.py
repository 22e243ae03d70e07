"""The likelihood of one series: a level that may wander, plus noise, plus steps and drifts.

The model works on the differences between neighbouring values. There a step is one large
difference, a drift is a range of equal ones, and the covariance is tridiagonal, so every solve
takes linear time. How far the level wanders is unknown: each result is averaged over `WANDER`.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dpttrf, dpttrs

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]
Mask = NDArray[np.bool_]

# How far the level moves from one build to the next, as a multiple of the noise, and the prior.
WANDER = np.array([0, 0.1, 0.2, 0.35, 0.6, 1, 2, 4])
_LOG_PRIOR = np.log([0.3, 0.14, 0.14, 0.14, 0.12, 0.08, 0.05, 0.03])
_PRIOR_DF = 2  # the first estimate of the noise counts as this many values
_RIDGE = 1e-9  # a change that the series cannot see gets a huge error, not a singular matrix


class Shift(NamedTuple):
    """A move of the level between two builds: at once, or evenly if it is gradual."""

    start: int
    end: int
    gradual: bool = False

    def progress(self, builds: Indexes) -> Floats:
        """Return how much of the move has happened by each build, from 0 to 1."""
        start = self.start if self.gradual else self.end - 1
        return np.minimum(np.maximum((builds - start) / (self.end - start), 0.0), 1.0)


class Solution(NamedTuple):
    """The best sizes for some shifts."""

    sizes: Floats
    errors: Floats
    level: Floats  # at each value, without the noise
    noise: float  # the standard deviation of a value around the level
    df: int


class _Regression(NamedTuple):
    """Generalised least squares. The first axis of each array follows `WANDER`."""

    solved: Floats  # the shifts' columns, times the inverse covariance
    covariance: Floats
    sizes: Floats
    residuals: Floats  # times the inverse covariance
    squares: Floats
    log_weight: Floats  # the log likelihood, but for the part that depends on `squares`
    df: int

    @property
    def log_likelihood(self) -> Floats:
        return self.log_weight - self.df / 2 * np.log(self.squares)


class LevelModel:
    """Two or more `values` at rising `builds`, whose variances are `variances * noise**2`."""

    def __init__(self, builds: Indexes, values: Floats, variances: Floats, noise: float) -> None:
        self.builds, self.values, self.variances, self.noise = builds, values, variances, noise
        self._differences = np.diff(values)
        self._gaps = np.diff(builds).astype(float)
        # One tridiagonal matrix holds a block for each amount of wander.
        self._diagonal = variances[1:] + variances[:-1] + np.outer(WANDER**2, self._gaps)
        self._beside = np.tile(np.append(-variances[1:-1], 0.0), len(WANDER))[:-1]
        self._pivots, self._factors, _ = dpttrf(self._diagonal.ravel(), self._beside)
        log_determinant = np.log(self._pivots).reshape(self._diagonal.shape).sum(axis=1)
        self._log_weight = _LOG_PRIOR - log_determinant / 2
        self._latest: tuple[list[Shift], _Regression] | None = None
        self._solved = self._solve(self._differences[:, None])[..., 0]

    def part(self, rows: slice) -> "LevelModel":
        """Return the model of some neighbouring values."""
        return LevelModel(self.builds[rows], self.values[rows], self.variances[rows], self.noise)

    def evidence(self, shifts: Sequence[Shift]) -> float:
        """Return the log likelihood of the values, if the level makes these shifts."""
        return float(np.logaddexp.reduce(self._regress(shifts).log_likelihood))

    def evidence_with_one_more(self, shifts: Sequence[Shift]) -> tuple[Floats, Floats]:
        """Return `evidence` with a further step after each value, and with each of `drifts`."""
        fit = self._regress(shifts)
        knots, first, last = self._drift_ranges
        lengths = self.builds[knots[last]] - self.builds[knots[first]]

        def with_drifts(of_steps: Floats) -> Floats:
            sums = np.add.reduceat(of_steps * self._gaps[:, None], knots[:-1], axis=1).cumsum(1)
            sums = np.concatenate([np.zeros_like(sums[:, :1]), sums], axis=1)
            return np.concatenate(
                [of_steps, (sums[:, last] - sums[:, first]) / lengths[:, None]], 1
            )

        overlap = with_drifts(fit.solved)
        score = with_drifts(fit.residuals[..., None])[..., 0]
        precision = self._precisions - ((overlap @ fit.covariance) * overlap).sum(axis=2)
        new = precision > 1e-4 * self._precisions  # else the shifts already include it
        precision = np.where(new, precision, np.inf)
        squares = np.maximum(fit.squares[:, None] - score**2 / precision, self.noise**2)
        each = fit.log_weight[:, None] - (np.log(precision) + (fit.df - 1) * np.log(squares)) / 2
        top = each.max()
        with np.errstate(divide="ignore", invalid="ignore"):
            total = np.where(new.any(axis=0), top + np.log(np.exp(each - top).sum(0)), -np.inf)
        return total[: len(self._gaps)], total[len(self._gaps) :]

    @property
    def drifts(self) -> tuple[Indexes, Indexes]:
        """The first and last build of each drift that is tried."""
        knots, first, last = self._drift_ranges
        return self.builds[knots[first]], self.builds[knots[last]]

    def solve(self, shifts: Sequence[Shift]) -> Solution:
        """Estimate the shifts' sizes and the level."""
        fit = self._regress(shifts)
        share = np.exp(fit.log_likelihood - fit.log_likelihood.max())
        share /= share.sum()
        variance = fit.squares / fit.df
        sizes = share @ fit.sizes
        spread = variance[:, None] * np.einsum("wkk->wk", fit.covariance) + (fit.sizes - sizes) ** 2
        return Solution(
            sizes=sizes,
            errors=np.sqrt(share @ spread),
            level=self.values + self.variances * np.convolve(share @ fit.residuals, [1, -1]),
            noise=float(np.sqrt(share @ variance)),
            df=fit.df,
        )

    def _regress(self, shifts: Sequence[Shift]) -> _Regression:
        if self._latest is None or self._latest[0] != shifts:  # the search often asks twice
            self._latest = list(shifts), self._least_squares(shifts)
        return self._latest[1]

    def _least_squares(self, shifts: Sequence[Shift]) -> _Regression:
        columns = np.zeros((len(self._gaps), len(shifts)))
        for column, shift in zip(columns.T, shifts, strict=True):
            column[:] = np.diff(shift.progress(self.builds))
        solved = self._solve(columns)
        information = columns.T @ solved + _RIDGE * np.eye(len(shifts))
        covariance = np.linalg.inv(information).astype(float)
        sizes = (covariance @ (self._solved @ columns)[..., None])[..., 0]
        residuals = self._solved - (solved @ sizes[..., None])[..., 0]
        squares = np.maximum(residuals @ self._differences, 0) + _PRIOR_DF * self.noise**2
        log_weight = self._log_weight - np.linalg.slogdet(information)[1] / 2
        df = max(len(self._gaps) - int(columns.any(axis=0).sum()), 0) + _PRIOR_DF
        return _Regression(solved, covariance, sizes, residuals, squares, log_weight, df)

    def _solve(self, columns: Floats) -> Floats:
        """Multiply by the inverse covariance, for each amount of wander."""
        stacked = np.tile(columns, (len(WANDER), 1))
        if stacked.size:
            stacked, _ = dpttrs(self._pivots, self._factors, stacked)
        return stacked.reshape(len(WANDER), *columns.shape)

    @cached_property
    def _drift_ranges(self) -> tuple[Indexes, Indexes, Indexes]:
        """The values at which a drift may start or end, and the pairs of them that are tried."""
        count = len(self.values)
        evenly = np.linspace(0, count - 1, min(count, int(np.clip(count / 10, 17, 65))))
        knots = evenly.round().astype(np.intp)
        first, last = np.nonzero(knots - knots[:, None] >= 5)
        return knots, first, last

    @cached_property
    def _precisions(self) -> Floats:
        """The precision of each step and then each drift, when it is the only shift."""
        backward = dpttrf(self._diagonal.ravel()[::-1], self._beside[::-1])[0][::-1]
        steps = 1 / ((self._pivots + backward).reshape(self._diagonal.shape) - self._diagonal)
        knots, first, last = self._drift_ranges
        ramps = self._gaps[:, None] * (np.arange(len(self._gaps))[:, None] < knots)
        gram = ramps.T @ self._solve(ramps)
        drifts = gram[:, last, last] - 2 * gram[:, first, last] + gram[:, first, first]
        lengths = self.builds[knots[last]] - self.builds[knots[first]]
        return np.concatenate([steps, drifts / lengths**2], axis=1)
