"""Seeded trials of the gate. `python -m tests.comparison.simulation` prints the docs' rates."""

import math
import random
from statistics import median

from logpipe.analysis.compare.evidence import ComparedRun
from logpipe.analysis.compare.limits_file import Thresholds
from logpipe.analysis.compare.measured import measure
from logpipe.analysis.compare.pairing import DeviceRuns, Group
from logpipe.analysis.compare.result import worst
from logpipe.analysis.compare.verdicts import judge
from logpipe.model.metrics import MetricKey

SPREAD = 0.02
LATENCY = MetricKey("latency_p50", "inference")
OTHERS = (
    MetricKey("latency_p90", "inference"),
    MetricKey("throughput", "inference"),
    MetricKey("memory_rss", "rss"),
)
TAIL = MetricKey("latency_p99", "inference")
_TAILS = random.Random(2)
BAD = {"d0", "d1", "d2"}


def _run(generator, level, slowdown, correlated):
    """Four metrics, each with a spread of its own: the hardest case for false alarms."""
    values = {key: level * generator.lognormvariate(0, SPREAD) for key in (LATENCY, *OTHERS)}
    values[LATENCY] *= slowdown
    # A tail is far noisier than a median: a log-normal spread of 30%, drawn apart from the rest.
    values[TAIL] = 2 * values[LATENCY] * _TAILS.lognormvariate(0, 0.3)
    if correlated:  # each frame resembles the one before
        wander, frames = 0.0, []
        for _ in range(100):
            wander = 0.9 * wander + generator.gauss(0, 0.02)
            frames.append(values[LATENCY] * math.exp(wander))
        values[LATENCY] = median(frames)
    return ComparedRun(
        "",
        "tflite",
        "ok",
        None,
        None,
        {},
        {},
        "",
        [],
        1,
        False,
        values,
        {"inference": 100},
        side=None,
    )


def trials(count, *, devices, runs, threshold=0.05, slower=1.0, only=None, correlated=False):
    """Each trial's verdict, and the devices that it names."""
    generator = random.Random(1)
    _TAILS.seed(2)
    for _ in range(count):
        cells = []
        for device in (f"d{number}" for number in range(devices)):
            level = generator.uniform(10, 100)
            factors = 1.0, slower if only is None or device in only else 1.0
            sides = ([_run(generator, level, f, correlated) for _ in range(runs)] for f in factors)
            cells.append(DeviceRuns(device, *sides))
        rows = judge(measure(Group("tflite", {}, cells)), Thresholds(100 * threshold, ()))
        named = {row.device for row in rows if row.verdict in ("regression", "inconclusive")}
        yield worst(row.verdict for row in rows), named


def rate(verdict, count, naming=frozenset(), **scenario):
    outcomes = trials(count, **scenario)
    return sum(found == verdict and naming <= named for found, named in outcomes) / count


if __name__ == "__main__":
    for verdict, scenario in (
        ("regression", {"devices": 1, "runs": 5, "threshold": 0, "correlated": True}),
        ("regression", {"devices": 30, "runs": 3, "threshold": 0}),
        ("regression", {"devices": 30, "runs": 1, "threshold": 0}),
        ("pass", {"devices": 30, "runs": 3}),
        ("pass", {"devices": 30, "runs": 1}),
        ("pass", {"devices": 1, "runs": 5}),
        ("pass", {"devices": 1, "runs": 10}),
        ("regression", {"devices": 1, "runs": 5, "slower": 1.1}),
        ("regression", {"devices": 30, "runs": 3, "slower": 1.2, "only": BAD, "naming": BAD}),
        ("inconclusive", {"devices": 30, "runs": 1, "slower": 1.2, "only": BAD, "naming": BAD}),
    ):
        print(f"{rate(verdict, 2000, **scenario):6.1%} {verdict:12} {scenario}")
