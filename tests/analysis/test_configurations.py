"""Which runs are comparable, and which metrics stand for them."""

import pytest

from logpipe import text
from logpipe.analysis.configurations import configurations, gated_metrics, load_runs
from logpipe.model.runs import Run
from logpipe.model.series import Series
from logpipe.store.database import open_read_only
from tests.support import store_runs


def run(p50=None, **labels):
    series = Series("path", "inference", "latency", "ms", n=10, mean=3.4, p50=p50)
    return Run("made-up", labels=labels, series=[series])


def load(lab, runs):
    store_runs(lab.db, runs)
    with open_read_only(lab.db) as database:
        return configurations(load_runs(database))


@pytest.mark.parametrize("key", ["commit", "pipeline_id"])
def test_a_label_that_changes_with_every_build_is_no_part_of_a_configuration(lab, key):
    runs = [
        run(model="m", device=device, build=build, **{key: f"x{build}"})
        for device in "ab"
        for build in "123"
    ]
    assert [(each.labels, len(each.runs)) for each in load(lab, runs)] == [({"model": "m"}, 6)]


@pytest.mark.parametrize(
    "values",
    [
        [("1", "threads", "2"), ("2", "threads", "4")],
        [("1", "size", "s"), ("1", "size", "l"), ("2", "size", "s"), ("2", "size", "l")],
        [("1", "size", "s"), ("2", "size", "s"), ("3", "size", "l"), ("4", "size", "l")],
    ],
)
def test_a_label_that_says_what_ran_keeps_runs_apart(lab, values):
    assert len(load(lab, [run(build=build, **{key: value}) for build, key, value in values])) == 2


def test_a_median_is_never_set_against_a_mean(lab):
    [found] = load(lab, [run(build="1"), run(2.74, build="2")])
    assert gated_metrics(found.runs) == [("latency_mean", "inference")]
    assert gated_metrics(found.runs[1:]) == [("latency_p50", "inference")]
    typical = "SELECT _logpipe.typical_ms(p50_ms, mean_ms, {}) FROM latency ORDER BY run"
    assert lab.column(typical.format("name")) == [3.4, 3.4]
    assert lab.column(typical.format("run")) == [3.4, 2.74]


@pytest.mark.parametrize("value", [0, 0.004, 0.5, 9.996, 12.34, 999, 1500, 2e4, 3 << 30, -2048])
def test_sql_and_python_write_numbers_alike(fleet, value):
    assert fleet.rows(f"SELECT _logpipe.ms({value}), _logpipe.bytes({value}::BIGINT)") == [
        (text.milliseconds(value), text.size(round(value + 1e-9)))
    ]
