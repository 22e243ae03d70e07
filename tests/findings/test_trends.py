"""Drift, growth and cold starts."""

import random

import pytest

from logpipe.model.series import Series
from tests.findings.cases import KIB, MIB, check, fires, path, run, sampled, silent


def fifths(*levels, each=40):
    values = [level for level in levels for _ in range(each)]
    return run(sampled("path", "a'b", "latency", values))


def noisy(seed):
    draw = random.Random(seed)
    values = [20 * draw.lognormvariate(0, 0.3) for _ in range(100)]
    return run(sampled("path", "inference", "latency", values))


def rss(above, passes=100, tracer=0):
    """A process of 10 MiB, which is `above(point)` larger at each of 1,000 points."""
    sizes = [10 * MIB + above(point) for point in range(1000)]
    return run(
        sampled("memory", "rss", "size", sizes, [None] * 1000, "bytes"),
        Series("memory", "rss", "tracer_growth", "bytes").once(tracer),
        Series("layer", "fc", "memory", "bytes", n=passes),
    )


CASES = {
    "latency climbs": fires(
        fifths(10, 10, 12, 14, 16),
        "latency_drift: a'b",
        says="rises from 10.0 ms in the second fifth of the run to 16.0 ms",
    ),
    "throttling sets in": fires(fifths(20, 20, 20, 30, 30), "latency_drift: a'b"),
    "latency keeps falling": fires(fifths(40, 30, 25, 21, 20), "latency_settling: a'b"),
    "warm-up": silent(fifths(90, 20, 20, 20, 20)),
    "a slow stretch that ends": silent(fifths(20, 20, 40, 40, 25)),
    "a slow end alone": silent(fifths(20, 20, 20, 20, 40)),
    "a slight rise": silent(fifths(100, 100, 105, 111, 115)),
    "a rise of microseconds": silent(fifths(0.1, 0.1, 0.2, 0.3, 0.4)),
    "a short run": silent(fifths(10, 10, 12, 14, 16, each=5)),
    "noise": silent([noisy(seed) for seed in range(300)]),
    "a leak": fires(
        rss(lambda point: point * 10 * KIB),
        "memory_growth: rss",
        says="from 12.0 MiB to 18.8 MiB over about 70 passes",
    ),
    "a leak under buffers that come and go": fires(
        rss(lambda point: point * 10 * KIB + point % 10 * 5 * MIB, tracer=150 * KIB),
        "memory_growth: rss",
        says="the tracer explains about 105 KiB",
    ),
    "the tracer's own growth": silent(rss(lambda point: point * 10 * KIB, tracer=9 * MIB)),
    "one step": silent(rss(lambda point: (point > 500) * 50 * MIB)),
    "growth that levels off": silent(rss(lambda point: min(point, 600) * 100 * KIB)),
    "memory that is freed again": silent(rss(lambda point: point % 50 * MIB)),
    "memory first touched": silent(rss(lambda point: point * 100 * KIB, passes=2)),
    "slight growth": silent(rss(lambda point: point * 500)),
    "a slow init": fires(
        run(path(10), path(900, "init"), path(100, "first")),
        "cold_start: inference",
        says="900 ms to initialise and 100 ms for the first inference, as long as 100 inferences",
    ),
    "a slow first inference": fires(
        run(path(10), path(2000, "first")), "cold_start: inference", says="Run one inference ahead"
    ),
    "a quick start": silent(run(path(0.1), path(100, "init"))),
    "a start in proportion": silent(run(path(1000), path(900, "init"), path(1500, "first"))),
    "the time it took to fail": silent(run(path(10), path(900, "init"), status="failed")),
}


@pytest.mark.parametrize("name", CASES)
def test_case(name, found):
    check(CASES[name], found[name])


def test_the_evidence_has_the_numbers_of_the_message(found):
    [drift], [leak] = found["latency climbs"], found["a leak"]
    assert [row["median_ms"] for row in drift["evidence"]] == [10, 10, 12, 14, 16]
    lowest = [row["lowest_bytes"] for row in leak["evidence"]]
    assert lowest == [10 * MIB + tenth * 1000 * KIB for tenth in range(10)]
