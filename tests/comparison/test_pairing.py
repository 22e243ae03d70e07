"""Which runs meet, what is left out, and what is said about it."""

import pytest

from logpipe import LogpipeError
from tests.comparison.stores import repeats, run


def said(result, words):
    return [warning for warning in result.warnings if words in warning]


def test_like_meets_like_and_the_rest_is_listed(compare):
    runs = [run(1, 10, threads="1", repeat="a"), run(2, 11, threads="1", repeat="b")]
    runs += [run(1, 5, threads="4"), run(2, 4, threads="4"), run(2, 1, threads="8")]
    result = compare([*runs, run(1, 99, threads="1", source="tfprofiler"), run(3, 7, threads="1")])
    assert [(row.labels, row.baseline, row.candidate) for row in result.metrics] == [
        ({"threads": "1"}, 10, 11),
        ({"threads": "4"}, 5, 4),
    ]
    assert result.coverage.unpaired_runs == ("r4", "r5")
    assert said(result, "Only in build=2, so not compared: threads=8")


def test_a_device_on_one_side_does_not_move_the_result(compare):
    runs = repeats(1, 10, device="a") + repeats(2, 10, device="a")
    result = compare([*runs, run(1, 1, device="b"), run(2, 99, device="c")])
    found = result.coverage
    assert (found.paired_devices, found.lack_candidate, found.lack_baseline) == (
        ("a",), ("b",), ("c",),
    )  # fmt: skip
    assert result.verdict == "pass"


def test_sides_may_be_devices_or_several_labels(compare):
    runs = [run(1, 10, device="a", size="1,3"), run(2, 20, device="b", size="1,3")]
    result = compare(runs, "device=a,size=1,3,build=1", {"device": "b", "build": 2})
    assert result.metrics[0].change == pytest.approx(1)


def test_xnnpack_goes_with_the_delegate_and_pooling_it_is_said(compare):
    runs = [run(1, 10, delegate="cpu", xnnpack="true"), run(1, 20, delegate="cpu", xnnpack="false")]
    result = compare([*runs, run(1, 5, delegate="gpu")], "delegate=cpu", "delegate=gpu")
    assert result.coverage.baseline_runs == 2
    assert said(result, "Runs of delegate=cpu with 2 values of xnnpack were pooled")


def test_nothing_alike_names_the_label_and_the_way_out(compare):
    runs = [run(1, 10, model="m", threads="1"), run(2, 10, model="m", threads="4")]
    with pytest.raises(LogpipeError, match=r"threads: 1 in build=1; 4 in build=2\n.*label threads"):
        compare(runs)
    assert compare(runs, ignore_labels=["threads"]).metrics[0].labels == {"model": "m"}


@pytest.mark.parametrize(
    ("sides", "options", "message"),
    [
        (("build=1", "build=22"), {}, "Values of build: 1, 2, 3."),
        (("biuld=1", "build=2"), {}, "no label biuld; the keys are build, model"),
        (("build=1", "build=*"), {}, "share 1 run"),
        (("build=1", "build=3"), {}, "no figure in common"),
        (("1", "2"), {}, "1 does not exist. A side is a path, or labels"),
        ((), {"where": {"model": "x"}}, "Values of model: m."),
        ((), {"where": {"build": "2"}}, "--where leaves no run of build=1"),
        ((), {"ignore_labels": ["modle"]}, "no label modle. The labels are build, model."),
        ((), {"threshold_pct": float("nan")}, "--threshold takes"),
    ],
)
def test_a_mistake_is_an_error_that_says_what_exists(compare, sides, options, message):
    runs = [run(1, 10, model="m"), run(2, 10, model="m"), run(3, arena=8, model="m")]
    with pytest.raises(LogpipeError, match=message):
        compare(runs, *sides, **options)


def test_profiling_on_one_side_warns_and_still_pairs(compare):
    result = compare(repeats(1, 10) + repeats(2, 12, profiled="true"))
    assert result.verdict == "regression"
    assert said(result, "one side was profiled (build=2)")


def test_a_profiled_run_is_not_pooled_with_plain_ones(compare):
    result = compare([*repeats(1, 10), *repeats(2, 10.1), run(2, 30, profiled="true")])
    assert (result.verdict, result.coverage.unpaired_runs) == ("pass", ("r6",))


def test_like_sides_draw_no_warning(compare):
    frames = [30] + [10, 10.2] * 30  # a slow first frame is no drift
    assert compare([run(1, frames=frames), run(2, frames=frames[:50])]).warnings == ()


@pytest.mark.parametrize(
    ("candidate", "words"),
    [
        ([run(2, 10, n=500)], "times as long"),
        ([run(2, frames=[10 + n / 10 for n in range(50)])], "drifts within a run"),
        ([run(2, 10, layers=[("a", 1)]), run(2, 10, layers=[("b", 1)])], "different layers"),
        ([run(2, 11, cut=True)], "Cut short, and counted as far as logged: r1."),
        ([run(2, 10)], "exactly the same timings"),
        ([run(2, 10, memory={"footprint": 0})], "footprint reads 0"),
        ([run(2, 10), run(2)], "Some runs lack latency p50"),
    ],
)
def test_unlike_sides_draw_a_warning(compare, candidate, words):
    assert said(compare([run(1, 10), *candidate]), words)


def test_a_benchmark_of_fixed_duration_is_not_of_unlike_length(compare):
    assert compare([run(1, 10, n=100), run(2, 2, n=500)]).warnings == ()
