"""Bottlenecks and stalls in runs that have no graph, and saturated cores."""

from itertools import accumulate

import pytest

from logpipe.model.problems import Code
from logpipe.model.series import Series
from tests.findings.cases import check, fires, run, sampled, silent


def element(name, ms, rate=30, pad="src", n=100):
    return [
        Series("element", name, "time", "ms", n=n, mean=ms, total=ms * n),
        Series("element", name, "utilization", "share", mean=min(1, ms * rate / 1000)),
        Series("pad", f"{name}.{pad}", "throughput", "1/s", mean=rate),
    ]


def queue(name, fill=None, wait_ms=0.1):
    return [
        Series("queue", name, "time", "ms", n=100, mean=wait_ms),
        Series("queue", name, "utilization", "share", mean=fill),
    ]


def pipeline(*stages):
    for position, stage in enumerate(stages):
        stage[0].position = position
    made = run(*stages)
    made.duration_ms = 5000.0
    return made


def stream(gaps, metric="buffer_offset", kind="pad", name="o'k.src", **rest):
    return sampled(kind, name, metric, gaps, list(accumulate(map(float, gaps))), **rest)


def cores(*loads, n=5):
    return run(
        [Series("cpu", str(i), "utilization", "share", n=n, mean=x) for i, x in enumerate(loads)]
    )


STALLED = [40] * 100 + [800] + [40] * 99

CASES = {
    "a busy element behind a full queue": fires(
        pipeline(queue("q", 0.8), element("net", 50, 19), element("nms", 1, 19)),
        "pipeline_bottleneck: net",
        says="takes 50.0 ms a buffer and is busy 95% of the time, so 19.0 buffers pass a second. "
        "The queue q is 80% full.",
    ),
    "a long wait stands in for levels": fires(
        pipeline(queue("q", wait_ms=400), element("net", 50, 19)), "pipeline_bottleneck: net"
    ),
    "never idle, with no queue": fires(
        pipeline(element("net", 50, 19.9)), "pipeline_bottleneck: net"
    ),
    "never idle, behind a queue that drops": fires(
        pipeline(queue("q", 0, wait_ms=15), element("net", 200, 4.99, n=25)),
        "pipeline_bottleneck: net",
    ),
    "elements that may share a thread": fires(
        pipeline(queue("q", 1), element("pre", 15, 20), element("net", 34, 20)),
        "queue_full: q",
        says="No timed element explains it.",
    ),
    "busy but keeping up": silent(pipeline(queue("q", 0.01), element("net", 31.5))),
    "always busy but nothing waits": silent(pipeline(queue("q", 0), element("net", 33.2))),
    "a full queue that may be after it": fires(
        pipeline(queue("q", 0), element("net", 25), queue("out", 1)), "queue_full: out"
    ),
    "a full queue on another branch": fires(
        pipeline(queue("q", 0), queue("view", 1), element("pre", 10), element("net", 22)),
        "queue_full: view",
    ),
    "paced by the sink": fires(
        pipeline(queue("q", 1, wait_ms=900), element("net", 10)),
        "queue_full: q",
        says="q stays full, at 100% on average",
    ),
    "a queue is never the slow element": silent(
        pipeline(queue("q", wait_ms=900), element("a", 0.5), element("b", 0.5))
    ),
    "nor is a queue under another name": silent(
        pipeline(element("buf", 900), element("a", 10), element("b", 10))
    ),
    "too few buffers to tell": silent(pipeline(element("net", 50, 20, n=3))),
    "most of the element time": fires(
        pipeline(element("pre", 2), element("net", 8)),
        "dominant_element: net",
        says="80% of all element time, at 8.00 ms a buffer, and is busy 24%",
    ),
    "even elements": silent(pipeline(element("a", 4), element("b", 4), element("c", 5))),
    "a gap between buffers": fires(
        run(stream(STALLED)),
        "pipeline_stall: o'k.src",
        says="for 800 ms, from 4.00 s on the log's clock, though one comes every 43.8 ms",
    ),
    "a long interval": fires(run(stream(STALLED, "interval")), "pipeline_stall: o'k.src"),
    "gaps between an element's times": fires(
        run(stream([*STALLED, 300, *STALLED], "time", "element", "net", additive=True)),
        "pipeline_stall: net",
        says="longest of 2",
    ),
    "gaps between times that were only sampled": silent(run(stream(STALLED, "time", "element"))),
    "a slow steady stream": silent(run(stream([1000] * 100))),
    "a few dropped frames": silent(run(stream([40] * 100 + [200] + [40] * 99))),
    "start-up": silent(run(stream([40, 3000] + [40] * 200))),
    "short bursts": silent(run(stream(([1] * 20 + [1000]) * 20))),
    "long bursts": silent(run(stream(([1] * 100 + [1000]) * 10))),
    "a gap where lines were lost": silent(run(stream(STALLED), problem=Code.BAD_LINES)),
    "one core": fires(cores(0.1, 0.98, 0.3), "core_saturated: core 1", says="average 20%"),
    "every core": fires(cores(0.95, 0.98), "cpu_saturated: cpu"),
    "a spread load": silent(cores(0.7, 0.95, 0.1)),
    "a single reading of the load": silent(cores(0.1, 1, n=1)),
}


@pytest.mark.parametrize("name", CASES)
def test_case(name, found):
    check(CASES[name], found[name])


def test_the_evidence_opens_with_the_stall(found):
    assert found["a gap between buffers"][0]["evidence"][0] == {"from_ms": 4000, "gap_ms": 800}
