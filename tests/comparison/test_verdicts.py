"""Runs in, verdicts out."""

import math

import pytest
from scipy import stats

from tests.comparison.stores import STEADY, repeats, run


def fleet(result):
    return {row.metric: row for row in result.metrics if row.device is None}


@pytest.mark.parametrize(
    ("ms", "verdict"), [(8, "pass"), (10.4, "pass"), (10.5, "inconclusive"), (10.6, "regression")]
)
def test_the_interval_is_held_against_the_threshold(compare, ms, verdict):
    result = compare(repeats(1, 10) + repeats(2, ms))
    [row] = result.metrics
    assert (result.verdict, row.verdict, row.metric) == (verdict, verdict, "latency_p50")
    assert row.change == pytest.approx(ms / 10 - 1)


def test_the_interval_is_scipys_on_logarithms(compare):
    old, new = [10.0, 10.4, 9.7, 10.1], [11.2, 11.9, 11.0]
    [row] = compare([run(1, ms) for ms in old] + [run(2, ms) for ms in new]).metrics
    test = stats.ttest_ind(list(map(math.log, new)), list(map(math.log, old)), equal_var=False)
    assert (row.low, row.high) == pytest.approx(tuple(map(math.expm1, test.confidence_interval())))
    assert (row.baseline, row.candidate) == pytest.approx((stats.gmean(old), stats.gmean(new)))


def test_many_frames_do_not_stand_in_for_repeats(compare):
    result = compare([run(1, frames=[10] * 500), run(2, frames=[20] * 500)])
    row = fleet(result)["latency_p50"]
    assert (result.verdict, row.change, row.low) == ("inconclusive", pytest.approx(1), None)


@pytest.mark.parametrize(("size", "verdict"), [(1050, "pass"), (1051, "regression")])
def test_an_arena_needs_no_repeats(compare, size, verdict):
    [row] = compare([run(1, arena=1000), run(2, arena=size)]).metrics
    assert (row.verdict, row.method, row.baseline, row.candidate) == (verdict, "exact", 1000, size)


def test_an_arena_that_varies_is_not_exact(compare):
    runs = [run(1, arena=900), run(1, arena=1100), run(2, arena=1000), run(2, arena=1200)]
    assert compare(runs).verdict == "inconclusive"


def test_throughput_is_taken_at_the_slowest_pad_and_less_is_worse(compare):
    runs = [run(1, pads={"a": 60, "b": 30 * factor}) for factor in STEADY]
    runs += [run(2, pads={"a": 24 * factor, "b": 90}) for factor in STEADY]
    [row] = compare(runs).metrics
    assert (row.metric, row.verdict, row.change) == ("throughput", "regression", pytest.approx(0.2))
    assert row.low < row.change < row.high


def test_a_median_never_meets_a_mean(compare):
    result = compare([run(1, 10, mean=12), run(2, mean=12)])
    assert [(row.metric, row.change) for row in result.metrics] == [("latency_mean", 0)]


@pytest.mark.parametrize(("n", "compared"), [(99, False), (100, True)])
def test_p90_needs_a_hundred_samples_in_every_run(compare, n, compared):
    result = compare([run(1, 10, p90=12, n=100), run(2, 10, p90=15, n=n)])
    assert ("latency_p90" in fleet(result)) == compared


def test_layers_stand_in_for_a_missing_latency(compare):
    result = compare([run(1, 9, layers=[("a", 2), ("b", 3)]), run(2, layers=[("a", 2), ("b", 4)])])
    assert [(r.metric, r.baseline, r.candidate) for r in result.metrics] == [("layer_time", 5, 6)]
    assert [check.message for check in result.checks] == [
        "latency p50 was not measured, unlike in the baseline"
    ]


def test_each_kind_of_memory_is_its_own_metric(compare):
    runs = [run(1, memory={"rss": 100, "pool": 50}), run(2, memory={"rss": 150, "pool": 50})]
    changes = {metric: row.change for metric, row in fleet(compare(runs)).items()}
    assert changes == {"memory_rss": pytest.approx(0.5), "memory_pool": 0}


def test_holm_holds_back_a_marginal_row_among_undecided_ones(compare):
    marginal = [run(1, ms, model="m") for ms in (9.9, 10, 10.1)]
    marginal += [run(2, ms, model="m") for ms in (10.7, 10.8, 10.9)]
    assert compare(marginal).verdict == "regression"
    undecided = [run(b, ms, model=m) for m in "abcd" for b in (1, 2) for ms in (9, 10, 11)]
    result = compare(marginal + undecided)
    assert result.verdict == "inconclusive"
    assert result.metrics[-1].low > 0.05  # the interval is shown as it was


def test_a_bad_device_fails_a_fleet_that_passes_on_average(compare):
    runs = []
    for number in range(10):
        ms, device = 10 + 5 * number, f"d{number}"
        runs += repeats(1, ms, device=device)
        runs += repeats(2, ms * 1.2 if number == 7 else ms, device=device)
    result = compare(runs)
    assert fleet(result)["latency_p50"].verdict == "pass"
    assert result.verdict == "regression"
    assert [row.device for row in result.metrics if row.verdict == "regression"] == ["d7"]


def test_a_noisy_device_does_not_hold_up_the_gate(compare):
    runs = [each for d in "abcdefghi" for b in (1, 2) for each in repeats(b, 10, device=d)]
    runs += [run(b, ms, device="noisy") for b in (1, 2) for ms in (9, 10, 11)]
    result = compare(runs)
    assert (result.verdict, result.metrics[-1].verdict) == ("pass", None)


def test_a_single_run_far_from_the_others_asks_for_a_rerun(compare):
    runs = [run(1, 10, device=f"d{number}") for number in range(20)]
    runs += [run(2, 10 + number % 5 / 50, device=f"d{number}") for number in range(19)]
    result = compare([*runs, run(2, 12, device="d19")])
    assert (result.verdict, fleet(result)["latency_p50"].verdict) == ("inconclusive", "pass")
    assert [row.device for row in result.metrics if row.verdict == "inconclusive"] == ["d19"]
