"""What the baseline had and the candidate lacks is never a pass."""

import duckdb
import pytest

import logpipe
from logpipe import LogpipeError
from logpipe.model.graph import Link
from logpipe.model.runs import Run
from logpipe.model.series import Series
from logpipe.reporting.comparison import markdown, terminal
from tests.comparison.stores import STEADY, repeats, run


def pipeline(build, sinks, factor):
    """`sinks` maps a name to the element before it and its latency."""
    made = Run("gstreamer", labels={"build": str(build)})
    for name, (before, ms) in sinks.items():
        made.add(Series("path", f"cam -> {name}", "latency", "ms", n=40, p50=ms * factor))
        made.links.append(Link(before, name, 40, "made up"))
    return made


def pipelines(build, **sinks):
    return [pipeline(build, {"display": ("overlay", 25), **sinks}, factor) for factor in STEADY]


BASELINE = {"results": ("infer", 15)}


@pytest.mark.parametrize(
    ("sinks", "verdict", "says"),
    [
        ({}, "regression", "cam -> results delivered 0 frames, against 40"),
        ({"found": ("infer", 15)}, "pass", "found was compared with results"),
        ({"found": ("infer", 28)}, "regression", "cam -> results +86.7%"),
        ({"found": ("other", 15)}, "inconclusive", "may be renamed: found is new"),
        ({"a": ("infer", 15), "b": ("infer", 15)}, "inconclusive", "may be renamed"),
    ],
)
def test_a_path_that_is_gone(compare, sinks, verdict, says):
    result = compare(pipelines(1, **BASELINE) + pipelines(2, **sinks))
    assert result.verdict == verdict
    assert says in " ".join(terminal.render(result).split())


def test_a_path_that_one_run_lacks(compare):
    result = compare(pipelines(1, **BASELINE) + pipelines(2, **BASELINE) + pipelines(2)[:1])
    assert (result.verdict, result.checks[0].message[-14:]) == ("inconclusive", "in 1 of 4 runs")


def test_a_measurement_that_is_gone_but_not_one_that_is_new(compare):
    runs = repeats(1, 10, memory={"rss": 100}) + repeats(2, 10)
    assert compare(runs).verdict == "inconclusive"
    assert compare(runs, "build=2", "build=1").verdict == "pass"


def test_require_all(compare):
    runs = repeats(1, 10, device="a") + repeats(2, 10, device="a") + [run(1, 10, device="b")]
    assert compare(runs).verdict == "pass"
    result = compare(runs, require_all=True)
    assert [(c.device, c.verdict) for c in result.checks] == [("b", "inconclusive")]
    assert compare(runs, "build=2", "build=1", require_all=True).verdict == "pass"


def test_a_device_that_only_ran_another_model_does_not_lack_the_build(compare):
    runs = [run(b, 10, device="a", model="m") for b in (1, 2)]
    result = compare([*runs, run(1, 10, device="b", model="other")])
    assert result.coverage.lack_candidate == ()


def test_one_devices_own_rows_and_layers_are_shown(compare):
    runs = []
    for device in "abcdefgh":
        extra = 2 * (device == "c")
        runs += repeats(1, 10, device=device, layers=[("conv", 6), ("nms", 4)])
        runs += repeats(2, 10 + extra, device=device, layers=[("conv", 6), ("nms", 4 + extra)])
    shown = markdown.render(compare(runs))
    assert "latency p50 on c +20.0%" in shown.partition("\n")[0]
    assert "| tflite on c | latency p50 | 10.0 ms | 12.0 ms |" in shown
    assert "| tflite on c | nms | 4.00 ms | 6.00 ms | +2.00 ms |" in shown


@pytest.mark.parametrize("sides", [("build=1", "build=2"), ("commit=aaa", "commit=bbb")])
def test_a_commit_label_does_not_keep_builds_apart(compare, sides):
    runs = repeats(1, 10, commit="aaa") + repeats(2, 12, commit="bbb")
    assert compare(runs, *sides).verdict == "regression"


def test_another_precision_pairs_with_a_warning_unless_the_same_is_there(compare):
    runs = repeats(1, 10, precision="fp32") + repeats(2, 5, precision="int8")
    assert "precision went from fp32 to int8" in compare(runs).warnings[0]
    assert compare(runs + repeats(2, 12, precision="fp32")).verdict == "regression"


@pytest.mark.parametrize("shapes", [["1x8"], ["1x8", "1x16"]])
def test_runs_stored_before_a_label_was_read_pair_if_there_is_no_doubt(lab, compare, shapes):
    new = [each for shape in shapes for each in repeats(2, 12, shape=shape)]
    compare(repeats(1, 10) + new, ignore_labels=["shape"])
    with duckdb.connect(lab.db) as connection:
        connection.execute(
            "UPDATE _logpipe.runs SET reader_version = 2, "
            "log_labels = MAP {'shape': labels['shape']} WHERE labels['build'] = '2'"
        )
    if len(shapes) > 1:
        with pytest.raises(LogpipeError, match="differ in:\n  shape"):
            logpipe.compare("build=1", "build=2", db=lab.db)
    else:
        result = logpipe.compare("build=1", "build=2", db=lab.db)
        assert (result.verdict, result.warnings[0][:21]) == ("regression", "Stored before logpipe")


@pytest.mark.parametrize(
    ("limit", "verdict"),
    [
        ({"metric": "missed_deadline", "deadline": "33 ms", "max": "1%"}, "regression"),
        ({"metric": "missed_deadline", "deadline": "33 ms", "max": 0.02}, "pass"),
        ({"metric": "latency_p99", "max": 30, "name": "inf*"}, "regression"),
        ({"metric": "latency_p99", "max": 30, "name": "other"}, "inconclusive"),
        ({"metric": "init", "max": "1 s"}, "pass"),
        ({"metric": "init", "threshold_pct": 10}, "regression"),
        ({"metric": "first", "max": 30}, "inconclusive"),
    ],
)
def test_limits_as_dicts(lab, compare, limit, verdict):
    runs = [run(build, frames=[10] * 98 + [40, 40]) for build in (1, 2) for _ in range(3)]
    for each in runs:
        each.add(Series("path", "inference", "init", "ms").once(100 * int(each.labels["build"])))
    assert compare(runs).verdict == "pass"
    assert logpipe.compare("build=1", "build=2", db=lab.db, limits=[limit]).verdict == verdict
