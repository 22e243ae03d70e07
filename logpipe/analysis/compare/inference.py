"""The statistics, as pure functions. Numbers are logarithms, one per run, and higher is worse."""

import math
from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple, Self

from scipy.special import stdtr, stdtrit

from logpipe.analysis.compare.result import Method, Verdict

ALPHA = 0.025  # one side of a 95% interval
DEVICE_ALPHA = 0.01  # for devices judged alone, whose false alarms add to the fleet's
MOST_RUNS = 100  # a change that needs more is too close to the threshold to call
_ROUNDING = 1e-12  # a change of exactly the threshold passes
_MAD_TO_SD = 1.4826
_MAD_EFFICIENCY = 0.37  # the median deviation of n values is as steady as the SD of 0.37 n


def t_tail(t: float, df: float) -> float:
    """Return the probability that Student's t is above `t`."""
    return float(stdtr(df, -t))


def t_critical(alpha: float, df: float) -> float:
    """Return the value of Student's t that has the probability `alpha` above it."""
    return -float(stdtrit(df, alpha))


class Sample(NamedTuple):
    """The runs of one side on one device."""

    n: int
    mean: float
    squares: float  # the sum of squared deviations

    @classmethod
    def of(cls, values: Sequence[float]) -> Self:
        if min(values) == max(values):  # rounding must not make up a spread
            return cls(len(values), values[0], 0.0)
        mean = math.fsum(values) / len(values)
        return cls(len(values), mean, math.fsum((value - mean) ** 2 for value in values))


class Pair(NamedTuple):
    """Both sides on one device."""

    baseline: Sample
    candidate: Sample

    @property
    def difference(self) -> float:
        return self.candidate.mean - self.baseline.mean

    @property
    def df(self) -> int:
        return self.baseline.n + self.candidate.n - 2

    @property
    def squares(self) -> float:
        return self.baseline.squares + self.candidate.squares


class Estimate(NamedTuple):
    """A difference, its standard error (None if nothing tells it) and degrees of freedom."""

    method: Method
    difference: float
    error: float | None = None
    df: float = 0
    spike: bool = False  # large, but single builds have been as far out before

    def interval(self) -> tuple[float, float] | None:
        if self.error is None:
            return None
        margin = self.error * t_critical(ALPHA, self.df) if self.error else 0.0
        return self.difference - margin, self.difference + margin

    def verdict(self, threshold: float) -> Verdict:
        if interval := self.interval():
            if interval[0] > threshold + _ROUNDING:
                return "regression"
            if interval[1] <= threshold + _ROUNDING:
                return "pass"
            # More runs cannot narrow the noise between nights, so a night like the others passes,
            # as long as that noise could not hide twice the threshold.
            usual = interval[0] <= 0 and self.difference <= threshold
            if self.method == "nights" and usual and interval[1] <= 2 * threshold:
                return "pass"
        return "inconclusive"

    def p_value(self, threshold: float) -> float:
        """Return the p-value of the hypothesis that the difference is at most `threshold`."""
        if not self.error:
            return float(self.verdict(threshold) != "regression")
        return t_tail((self.difference - threshold) / self.error, self.df)


def together(pairs: Sequence[Pair], *, exact: bool = False) -> Estimate:
    """Estimate the mean difference over devices, each of which counts the same."""
    difference = fmean([pair.difference for pair in pairs])
    samples = [sample for pair in pairs for sample in pair]
    if exact:
        return Estimate("exact", difference, 0.0)
    if all(sample.n > 1 for sample in samples):
        parts = [(each.squares / (each.n - 1) / each.n, each.n - 1) for each in samples]
        variance = sum(part for part, _ in parts)
        # Welch-Satterthwaite. With no spread at all, the interval is a point whatever the df.
        df = 1 / sum((part / variance) ** 2 / own for part, own in parts) if variance else 1
        return Estimate("welch", difference, math.sqrt(variance) / len(pairs), df)
    # Some side has a single run. The spread comes from the other sides' repeats or from the
    # devices' differences, whichever has more degrees of freedom.
    variance, df = _pooled(pairs)
    if df and df >= len(pairs):
        error = math.sqrt(variance * sum(1 / each.n for each in samples)) / len(pairs)
        return Estimate("pooled", difference, error, df)
    if len(pairs) > 1:
        n, _, squares = Sample.of([pair.difference for pair in pairs])
        return Estimate("paired", difference, math.sqrt(squares / (n - 1) / n), n - 1)
    return Estimate("single", difference)


def each_alone(pairs: Sequence[Pair], *, exact: bool = False) -> list[Estimate]:
    """Estimate each device's own difference.

    A few runs can agree by luck, so a device is never taken to be steadier than the fleet.
    """
    fleet_variance, df = _pooled(pairs)
    estimates = []
    for pair in pairs:
        if exact:
            estimates.append(Estimate("exact", pair.difference, 0.0))
        elif pair.df:
            variance = max(pair.squares / pair.df, fleet_variance)
            error = math.sqrt(variance * (1 / pair.baseline.n + 1 / pair.candidate.n))
            estimates.append(Estimate("pooled", pair.difference, error, df))
        else:
            estimates.append(Estimate("single", pair.difference))
    return estimates


def far_above(differences: Sequence[float]) -> float:
    """Find the difference beyond which a device is an outlier. A few bad ones do not move it."""
    count = len(differences)
    if count < 3:
        return math.inf
    centre = median(differences)
    spread = _MAD_TO_SD * median([abs(each - centre) for each in differences])
    cut = t_critical(ALPHA / count, max(1.0, _MAD_EFFICIENCY * count))
    return centre + cut * spread + _ROUNDING


def holm(p_values: Sequence[float], alpha: float) -> list[bool]:
    """Tell which hypotheses Holm's procedure rejects."""
    rejected = [False] * len(p_values)
    for place, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        if p_values[index] > alpha / (len(p_values) - place):
            break
        rejected[index] = True
    return rejected


def more_runs(estimate: Estimate, threshold: float, runs: int, tests: int) -> int | None:
    """Estimate how many runs to add to `runs` a side, if difference and spread stay as seen.

    `tests` is the size of Holm's family. None stands for more than MOST_RUNS.
    """
    if estimate.error is None:
        return 2  # nothing is known of the spread, and three runs a side give a usable interval
    gap = estimate.difference - threshold
    alpha = ALPHA / tests if gap > 0 else ALPHA
    for more in (1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50, MOST_RUNS):
        growth = (runs + more) / runs
        df = estimate.df * (runs + more - 1) / max(runs - 1, 1)
        if t_tail(abs(gap) * math.sqrt(growth) / estimate.error, df) < alpha:
            return more
    return None


def _pooled(pairs: Sequence[Pair]) -> tuple[float, int]:
    """Pool the run-to-run variance over all devices and sides, and its degrees of freedom."""
    df = sum(pair.df for pair in pairs)
    return (sum(pair.squares for pair in pairs) / df if df else 0.0), df
