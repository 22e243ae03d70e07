"""The detector on arrays: made-up series with known answers, and the seeded simulation."""

import numpy as np
import pytest

from logpipe.analysis.history.detector import detect
from logpipe.analysis.history.level_model import WANDER, LevelModel, Shift
from tests.history.simulation import CHANGED, QUIET, tally


def noise(builds, devices=1, size=0.005):
    return np.random.default_rng(1).normal(0, size, (builds, devices))


def found(values):
    return [(each.kind, each.end, None if each.shared else each.devices) for each in detect(values)]


def test_sizes_are_those_of_dense_least_squares(monkeypatch):
    monkeypatch.setattr("logpipe.analysis.history.level_model._LOG_PRIOR", -1e9 * (WANDER != 0.6))
    builds = np.array([0, 1, 2, 4, 5, 6, 9, 10, 11, 12])
    values, variances = noise(10)[:, 0], np.linspace(0.5, 2, 10)
    shifts = [Shift(4, 5), Shift(2, 11, gradual=True)]
    design = np.column_stack([np.ones(10), *(shift.progress(builds) for shift in shifts)])
    inverse = np.linalg.inv(np.diag(variances) + 0.36 * np.minimum.outer(builds, builds))
    expected = np.linalg.solve(design.T @ inverse @ design, design.T @ inverse @ values)
    solution = LevelModel(builds, values, variances, 0.005).solve(shifts)
    assert solution.sizes == pytest.approx(expected[1:])


def test_the_scan_gives_the_evidence_of_each_further_shift():
    model = LevelModel(np.arange(30), noise(30)[:, 0], np.ones(30), 0.005)
    known = [Shift(9, 10)]
    steps, drifts = model.evidence_with_one_more(known)
    assert steps[20] == pytest.approx(model.evidence([*known, Shift(20, 21)]))
    start, end = (each[7] for each in model.drifts)
    assert drifts[7] == pytest.approx(model.evidence([*known, Shift(start, end, gradual=True)]))


def test_a_step_has_its_build_and_an_interval_around_its_size():
    values = noise(40)
    values[25:] += 0.03
    [step] = detect(values)
    assert (step.kind, step.start, step.end) == ("step", 24, 25)
    assert abs(step.size - 0.03) < step.margin < 0.01


@pytest.mark.parametrize("slow", [[0], [1], [17], [17, 18], [5, 7, 8], [38]])
def test_slow_runs_are_no_change(slow):
    values = noise(40)
    values[slow] += 0.3
    assert found(values) == []


@pytest.mark.parametrize(("builds", "kind"), [(1, "suspect"), (2, "suspect"), (3, "step")])
def test_a_new_level_is_a_suspect_until_it_has_lasted(builds, kind):
    values = noise(20)
    values[-builds:] += 0.2
    assert found(values) == [(kind, 20 - builds, None)]


@pytest.mark.parametrize("overlap", [-3, 0, 1, 10])
def test_a_slower_device_that_replaces_another_is_no_change(overlap):
    values = noise(40, 2, 0.02) + np.array([0, 1])
    values[20 + overlap :, 0] = values[:20, 1] = np.nan
    assert found(values) == []


@pytest.mark.parametrize("changed", [1, 2, 4])
def test_only_the_devices_that_changed_are_named(changed):
    values = noise(30, 5) + np.arange(5)
    values[12:, :changed] += 0.1
    assert found(values) == [("step", 12, (device,)) for device in range(changed)]


def test_a_device_that_changes_and_then_retires_does_not_move_the_fleet():
    values = noise(45, 3)
    values[15:, 0] += 0.3
    values[30:, 0] = np.nan
    assert found(values) == [("step", 15, (0,))]


def test_a_step_of_all_and_a_step_of_one_are_told_apart():
    values = noise(45, 4)
    values[15:] += 0.05
    values[30:, 2] += 0.1
    assert found(values) == [("step", 15, None), ("step", 30, (2,))]


@pytest.mark.parametrize(("others", "second"), [(0, -0.15), (0.05, 0.05)])
def test_a_device_that_moves_unlike_the_rest_at_one_build_is_named(others, second):
    values = noise(40, 6)
    values[20:] += [0.3, second, *[others] * 4]
    rest = None if others else (1,)
    assert set(found(values)) == {("step", 20, (0,)), ("step", 20, rest)}


def test_every_step_of_a_long_history_is_found():
    values = noise(1000)
    builds = range(30, 1000, 40)
    for number, build in enumerate(builds):
        values[build:] += 0.08 if number % 3 else -0.1
    assert found(values) == [("step", build, None) for build in builds]


@pytest.mark.parametrize("builds", range(1, 8))
@pytest.mark.parametrize("devices", [1, 3])
def test_short_and_patchy_histories_give_finite_answers(builds, devices):
    dice = np.random.default_rng(builds)
    for _ in range(4):
        values = dice.choice([0, 0, 0.001, 0.5, 20, np.nan], (builds, devices))
        layers = dice.choice([0.0, 1.0], (builds, devices, 2))
        for each in detect(values, layers=layers):
            assert 0 <= each.start < each.end < builds
            assert np.isfinite([each.before, each.size, each.margin]).all()


@pytest.mark.parametrize("name", [name for name in QUIET if "300" not in name])
def test_histories_without_a_change_seldom_raise_an_alarm(name):
    assert tally(QUIET[name], 10)["alarm"] <= 2


@pytest.mark.parametrize("name", [name for name in CHANGED if "no layers" not in name])
def test_changes_are_found_with_their_device_and_layer(name):
    counts = tally(CHANGED[name], 7)
    assert min(counts["found"], counts["device"], counts["layer"]) >= 0.85 * counts["true"]
