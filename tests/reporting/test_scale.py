"""The page grows slowly with the runs, and not at all with the samples."""

import random

import logpipe
from tests.reporting.stores import latency, layer, memory, run, sampled, store

LIMIT = 15_000_000
TIMELINES = (
    ("element", "time", "ms"),
    ("cpu", "utilization", "share"),
    ("queue", "utilization", "share"),
    ("pad", "throughput", "1/s"),
    ("pad", "buffer_size", "bytes"),
)


def fleet(size):
    dice = random.Random(1)
    return {
        f"camera-{n % 100:03}/{400 + n // 100 % 10}/model=detector-{n // 1000}/run-{n}.log": run(
            *(layer(f"conv_{at}", dice.random(), at, op_type=f"OP_{at % 3}") for at in range(20)),
            latency(dice.gauss(30, 1)),
            memory(dice.gauss(9e7, 1e6)),
            device=f"camera-{n % 100:03}",
            build=str(400 + n // 100 % 10),
            model=f"detector-{n // 1000}",
        )
        for n in range(size)
    }


def pipeline(length):
    dice = random.Random(1)
    return run(
        *(
            sampled(
                *(kind, f"n{n}", metric, unit),
                [dice.random() for _ in range(length)],
                [33.3 * at for at in range(length)],
            )
            for kind, metric, unit in TIMELINES
            for n in range(8)
        )
    )


def page_size(folder, runs):
    db = store(folder / "scale.duckdb", runs, findings=None)
    return logpipe.report(db=db, out=folder, png=False).page.stat().st_size


def test_ten_thousand_runs_would_fit(tmp_path):
    few, more = (page_size(tmp_path / str(size), fleet(size)) for size in (200, 1200))
    assert few < more
    assert more + (more - few) * 9 < LIMIT


def test_ten_times_the_samples_give_a_page_of_the_same_size(tmp_path):
    short, long = (page_size(tmp_path / str(n), {"r": pipeline(n)}) for n in (2_000, 20_000))
    assert long < 1.02 * short < LIMIT / 2
