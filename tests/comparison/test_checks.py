"""Failed runs, lost delegates, and the limits file."""

import pytest

from logpipe import LogpipeError
from logpipe.model.series import Series
from tests.comparison.stores import repeats, run
from tests.support import ROOT


def test_a_run_that_now_fails_is_named_and_not_averaged(compare):
    result = compare([*repeats(1, 10), *repeats(2, 10), run(2, 0.1, failure="Out of memory.")])
    assert (result.verdict, result.metrics[0].change) == ("regression", 0)
    assert [check.message for check in result.checks] == ["1 of 4 runs failed (r6: Out of memory)"]


@pytest.mark.parametrize("labels", [{}, {"model": "m"}, {"model": "m", "profiled": "true"}])
def test_a_failure_counts_even_if_it_logged_other_labels(compare, labels):
    runs = [run(b, 10, model="m", threads="4", device="a") for b in (1, 2)]
    result = compare([*runs, run(2, failure="No model.", device="a", **labels)])
    assert [(check.device, check.verdict) for check in result.checks] == [("a", "regression")]


def test_a_failure_that_the_baseline_shares_is_only_reported(compare):
    runs = [*repeats(1, 10), *repeats(2, 10)] + [run(b, failure="No.", model="x") for b in (1, 2)]
    result = compare(runs)
    assert (result.verdict, result.coverage.failed_runs) == ("pass", ("r6", "r7"))


def test_a_candidate_that_measured_nothing_cannot_pass(compare):
    runs = [*repeats(1, 10), *repeats(2, 10), run(1, 10, model="x"), run(2, cut=True, model="x")]
    assert compare(runs).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("before", "after", "messages"),
    [
        ("full", "none", ["gpu delegate not applied"]),
        ("partial", "failed", ["gpu delegate not applied"]),
        ("full", "partial", ["gpu delegate now takes only part of the model"]),
        ("partial", "full", []),
        ("none", "none", []),
    ],
)
def test_a_lost_delegate_fails_the_gate_whatever_the_time(compare, before, after, messages):
    runs = repeats(1, 10, delegate="gpu", delegation=before)
    result = compare(runs + repeats(2, 9, delegate="gpu", delegation=after))
    assert [check.message for check in result.checks] == messages
    assert result.verdict == ("regression" if messages else "pass")


@pytest.mark.parametrize(("took", "verdict"), [("none", "regression"), ("partial", "pass")])
def test_another_delegate_must_at_least_run(compare, took, verdict):
    runs = repeats(1, 10, delegate="gpu", delegation="full")
    runs += repeats(1, 9, delegate="nnapi", delegation=took)
    assert compare(runs, "delegate=gpu", "delegate=nnapi").verdict == verdict


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ({"pads": {"a": 30}}, {"pads": {"a": 0}}, "throughput went from 30.0/s to 0/s"),
        ({"arena": 0}, {"arena": 2048}, "arena went from 0 B to 2.00 KiB"),
    ],
)
def test_zero_has_no_ratio_but_can_fail(compare, old, new, message):
    result = compare([run(1, **old), run(2, **new)])
    assert (result.verdict, result.checks[0].message) == ("regression", message)


def test_the_most_specific_threshold_wins(compare):
    runs = [each for m in ("det", "seg") for b in (1, 2) for each in repeats(b, 9 + b, model=m)]
    limits = """
        [[limit]]
        metric = "latency_p50"
        where = { model = "de*" }
        threshold_pct = 15
        [[limit]]
        metric = "latency_p50"
        threshold_pct = 8
        [[limit]]
        metric = "latency_p50"
        where = { model = "dte" }
        threshold_pct = 1
    """
    result = compare(runs, limits=limits)
    rows = [(row.threshold, row.verdict) for row in result.metrics]
    assert rows == [(0.15, "pass"), (0.08, "regression")]
    assert result.warnings == (
        "limits.toml, limit 3 (latency_p50 model=dte) matches no compared metric.",
    )


@pytest.mark.parametrize(
    ("limit", "verdict", "devices"),
    [
        ('metric = "latency_p90"\nmax = 33', "regression", ["slow"]),
        ('metric = "latency_p90"\nmax = "0.04 s"', "pass", [None]),
        ('metric = "memory_arena"\nmax = "4 MiB"', "pass", [None]),
        ('metric = "memory_arena"\nmax = 4194303', "regression", ["fast", "slow"]),
        ('metric = "throughput"\nmin = 31\nwhere.device = "fast"', "regression", ["fast"]),
        ('metric = "memory_rss"\nmax = 1', "inconclusive", [None]),
    ],
)
def test_a_budget_holds_each_device_of_the_candidate(compare, limit, verdict, devices):
    rest = {"arena": 4 << 20, "pads": {"a": 30}}
    runs = [each for b in (1, 2) for each in repeats(b, 10, p90=20, device="fast", **rest)]
    result = compare(
        [*runs, run(2, 10, p90=40, device="slow", **rest)], limits=f"[[limit]]\n{limit}"
    )
    assert (result.verdict, [check.device for check in result.checks]) == (verdict, devices)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[limits]]\nmax = 1", "no key limits. Did you mean limit?"),
        ("[limit]\nmax = 1", "sets no limit"),
        ("[[limit", "not valid TOML"),
        ("[[limit]]\nmax = 1", "needs a metric"),
        ('[[limit]]\nmetric = "latency_p95"\nmax = 1', "no metric latency_p95"),
        ('[[limit]]\nmetric = "throughput"', "limits nothing"),
        ('[[limit]]\nmetric = "throughput"\nthreshold = 1', "Did you mean threshold_pct?"),
        ('[[limit]]\nmetric = "throughput"\nmin = nan', "min takes a number"),
        ('[[limit]]\nmetric = "throughput"\nmin = 2\nmax = 1', "min is above max"),
        ('[[limit]]\nmetric = "latency_p50"\nmax = "4 MiB"', "units us, ms, s"),
        ('[[limit]]\nmetric = "throughput"\nmin = 1\nwhere = "a=b"', "write labels as"),
        ('[[limit]]\nmetric = "throughput"\nmin = 1\nwhere.biuld = 2', "no label biuld"),
    ],
)
def test_a_mistake_in_the_limits_is_an_error(compare, text, message):
    with pytest.raises(LogpipeError, match=message) as caught:
        compare([run(1, 10), run(2, 10)], limits=text)
    assert "limits.toml" in str(caught.value)


def test_the_documented_limits_are_valid(compare):
    page = (ROOT / "docs" / "compare.md").read_text("utf-8")
    limits = page.partition("```toml")[2].partition("```")[0]
    rest = {"p90": 20, "arena": 1024, "pads": {"a": 30}, "model": "detector", "device": "cam-1"}
    runs = repeats(1, 10, **rest) + repeats(2, 10.3, **rest)
    for each in runs:
        each.add(Series("sink", "display", "throughput", "1/s", mean=30))
        each.add(Series("path", "cam -> results", "latency", "ms")).add(10)
    result = compare(runs, limits=limits)
    assert result.verdict == "regression"
    assert [check.verdict for check in result.checks] == ["pass"] * 4
