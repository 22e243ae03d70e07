"""Intervals and probabilities against SciPy's."""

import math
import random

import pytest
from scipy import stats

from logpipe.analysis.compare import inference
from logpipe.analysis.compare.inference import Estimate, Pair, Sample


def noise(seed, count, spread=0.02):
    generator = random.Random(seed)
    return [generator.gauss(3, spread) for _ in range(count)]


def pair(old, new):
    return Pair(Sample.of(old), Sample.of(new))


@pytest.mark.parametrize(("old", "new"), [(2, 2), (3, 3), (5, 12), (40, 4)])
def test_one_device_is_welchs_test(old, new):
    before, after = noise(1, old), noise(2, new, 0.05)
    estimate = inference.together([pair(before, after)])
    expected = stats.ttest_ind(after, before, equal_var=False)
    assert estimate.interval() == pytest.approx(tuple(expected.confidence_interval()))
    shifted = [each - 0.05 for each in after]
    one_sided = stats.ttest_ind(shifted, before, equal_var=False, alternative="greater")
    assert estimate.p_value(0.05) == pytest.approx(one_sided.pvalue)


def test_devices_with_repeats_combine_by_satterthwaites_rule():
    samples = [noise(seed, n, 0.01 * n) for seed, n in enumerate((3, 4, 2, 6, 5, 3))]
    parts = [stats.sem(each) ** 2 for each in samples]
    df = sum(parts) ** 2 / sum(p**2 / (len(s) - 1) for p, s in zip(parts, samples, strict=True))
    means = [stats.tmean(each) for each in samples]
    centre = (sum(means[1::2]) - sum(means[::2])) / 3
    estimate = inference.together(list(map(pair, samples[::2], samples[1::2])))
    expected = stats.t.interval(0.95, df, centre, math.sqrt(sum(parts)) / 3)
    assert estimate.interval() == pytest.approx(expected)


def test_single_runs_on_several_devices_are_a_paired_test():
    before, after = noise(3, 7, 1), noise(4, 7, 1)
    pairs = [pair([old], [new]) for old, new in zip(before, after, strict=True)]
    expected = stats.ttest_rel(after, before).confidence_interval()
    assert inference.together(pairs).interval() == pytest.approx(tuple(expected))


def test_one_run_against_repeats_borrows_their_spread():
    before, after = noise(5, 6), noise(6, 1)
    expected = stats.ttest_ind(after, before, equal_var=True).confidence_interval()
    assert inference.together([pair(before, after)]).interval() == pytest.approx(tuple(expected))


def test_a_device_is_never_steadier_than_the_fleet():
    lucky, loose = pair([1, 1], [2, 2]), pair([0, 2], [0, 2])  # variances 0 and 2, pooled 1
    alone = inference.each_alone([lucky, loose])
    assert alone[0].interval() == pytest.approx(stats.t.interval(0.95, 4, 1, 1))
    assert alone[1].interval() == pytest.approx(stats.t.interval(0.95, 4, 0, math.sqrt(2)))


def test_holm_steps_down_and_stops_at_the_first_failure():
    assert inference.holm([0.02, 0.008, 0.012], 0.025) == [True, True, True]
    assert inference.holm([0.02, 0.008, 0.013], 0.025) == [False, True, False]


def test_the_runs_asked_for_would_settle_it():
    estimate = Estimate("welch", 0.03, 0.02 * math.sqrt(2 / 3), 4)
    more = inference.more_runs(estimate, 0.05, 3, 1)

    def settles(n):
        return 0.03 + stats.t.isf(0.025, 2 * n - 2) * 0.02 * math.sqrt(2 / n) < 0.05

    assert settles(3 + more)
    assert not settles(3 + more // 2)
    assert inference.more_runs(estimate, 0.0301, 3, 1) is None
