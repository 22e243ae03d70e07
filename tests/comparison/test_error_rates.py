"""How often the gate is wrong, at 2% run-to-run spread."""

from tests.comparison.simulation import BAD, rate


def test_identical_builds_are_rarely_a_regression_even_at_threshold_zero():
    assert rate("regression", 600, devices=1, runs=5, threshold=0, correlated=True) <= 0.05
    assert rate("regression", 300, devices=30, runs=3, threshold=0) <= 0.05


def test_identical_builds_pass_on_a_fleet():
    assert rate("pass", 100, devices=30, runs=3) >= 0.9


def test_ten_percent_on_one_metric_of_four_is_caught_with_five_runs():
    assert rate("regression", 600, devices=1, runs=5, slower=1.1) >= 0.8


def test_three_slow_devices_of_thirty_fail_the_gate_and_are_named():
    assert rate("regression", 100, naming=BAD, devices=30, runs=3, slower=1.2, only=BAD) >= 0.95
