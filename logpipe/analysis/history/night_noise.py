"""Errors for `check`, from how much earlier builds differ from each other.

The repeats of one night share that night's noise, so they agree far better than two nights do.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from logpipe.analysis.compare import inference
from logpipe.analysis.compare.evidence import ComparedRun
from logpipe.analysis.compare.inference import Estimate, Pair
from logpipe.analysis.compare.measured import Measured
from logpipe.analysis.compare.pairing import DeviceRuns
from logpipe.analysis.configurations import usable
from logpipe.analysis.history.series import FEWEST_BUILDS, LEAST_NOISE, robust_noise

ASSUMED_BUILD_NOISE = 0.005  # between builds, until there are enough of them to tell
SPIKE_Z = 3.0
SPIKE_RATIO = 1.5  # a change up to this many times an earlier spike may be another one


class _Nights(NamedTuple):
    """One device's score for each build, oldest first."""

    steady: dict[str, float]
    recent: list[float]  # also those before the steady stretch, and those that stand out


class NightNoise:
    """Estimates for `verdicts.judge`.

    `earlier` has each cell's runs before it was cut down to the steady stretch, oldest first.
    `shares_jumped` says whether the layers' shares jumped on a device.
    """

    def __init__(
        self,
        earlier: Mapping[DeviceRuns, Sequence[ComparedRun]],
        shares_jumped: Callable[[DeviceRuns], bool],
    ) -> None:
        self._earlier, self._shares_jumped = earlier, shares_jumped

    def __call__(self, measured: Measured) -> list[Estimate] | None:
        """Estimate the fleet's change and then each device's, or None with one earlier build."""
        nights = [
            _Nights(
                _by_build(cell.baseline, measured),
                list(_by_build(self._earlier[cell], measured).values()),
            )
            for cell in measured.pairs
        ]
        if all(len(each.recent) < 2 for each in nights):
            return None
        known = [_noise(each.recent) for each in nights if len(each.recent) >= FEWEST_BUILDS]
        usual = median(known) if known else ASSUMED_BUILD_NOISE
        alone = [
            _alone(pair, own, usual)
            for pair, own in zip(measured.pairs.values(), nights, strict=True)
        ]
        spike = max(_largest_spike(each.recent) for each in nights)
        for at, (cell, estimate) in enumerate(zip(measured.pairs, alone, strict=True)):
            large = estimate.difference > SPIKE_Z * (estimate.error or 0)
            last_rise = nights[at].recent[-1] - measured.pairs[cell].baseline.mean
            first_time = last_rise < estimate.difference / 2
            if large and first_time and estimate.difference < SPIKE_RATIO * spike:
                shares_jumped = measured.metric.unit == "ms" and self._shares_jumped(cell)
                alone[at] = estimate if shares_jumped else _like_a_spike(estimate)
        return [_together(alone, nights), *alone]


def _by_build(runs: Sequence[ComparedRun], measured: Measured) -> dict[str, float]:
    scores = defaultdict(list)
    for run in usable(runs):
        if (value := run.values.get(measured.key, 0)) > 0:
            scores[run.build or ""].append(measured.metric.score(value))
    return {build: fmean(each) for build, each in scores.items()}


def _noise(scores: Sequence[float]) -> float:
    return max(robust_noise(np.array(scores)), LEAST_NOISE)


def _alone(pair: Pair, nights: _Nights, usual: float) -> Estimate:
    """Pool the spread within the steady stretch with the noise of the builds before it."""
    steady = inference.Sample.of(list(nights.steady.values()))
    prior = _noise(nights.recent) if len(nights.recent) >= FEWEST_BUILDS else usual
    prior_df = max(2, (len(nights.recent) - steady.n) / 2)
    df = steady.n - 1 + prior_df
    night = (steady.squares + prior_df * prior**2) / df
    # A candidate with fewer repeats than usual, or repeats that disagree, is less sure.
    repeats = pair.baseline.n / steady.n
    within = max(pair.baseline.squares - repeats * steady.squares, 0)
    within /= max(pair.baseline.n - steady.n, 1)
    candidate = night + within * max(1 / pair.candidate.n - 1 / repeats, 0)
    if (count := pair.candidate.n) > 1:
        candidate = max(candidate, pair.candidate.squares / (count - 1) / count)
    return Estimate("nights", pair.difference, math.sqrt(candidate + night / steady.n), df)


def _largest_spike(scores: Sequence[float]) -> float:
    """Return how far a single build has stood above both its neighbours, beyond the noise."""
    if len(scores) < FEWEST_BUILDS:
        return 0.0
    rises = (b - max(a, c) for a, b, c in zip(scores, scores[1:], scores[2:], strict=False))
    largest = max(rises)
    return largest if largest > SPIKE_Z * _noise(scores) else 0.0


def _like_a_spike(estimate: Estimate) -> Estimate:
    """Widen the interval until it reaches no change at all."""
    error = estimate.difference / inference.t_critical(inference.ALPHA, estimate.df)
    return estimate._replace(error=max(error, estimate.error or 0), spike=True)


def _together(alone: Sequence[Estimate], nights: Sequence[_Nights]) -> Estimate:
    """Average the devices. Noise that they share on a night does not average out."""
    if len(alone) == 1:
        return alone[0]
    difference = fmean(each.difference for each in alone)
    variance = sum((each.error or 0) ** 2 for each in alone) / len(alone) ** 2
    df = sum(each.df for each in alone)
    residuals = defaultdict(list)
    for own in nights:
        level = fmean(own.steady.values())
        for build, score in own.steady.items():
            residuals[build].append(score - level)
    if (count := len(residuals)) > 1:
        shared = sum(fmean(each) ** 2 for each in residuals.values()) / (count - 1)
        if (shared := shared * (1 + 1 / count)) > variance:
            variance, df = shared, max(count - 1, min(each.df for each in alone))
    return Estimate("nights", difference, math.sqrt(variance), df)
