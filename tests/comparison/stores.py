"""Stores of made-up runs, whose right answers are known by construction."""

from datetime import datetime

from logpipe.model import Run, Series
from logpipe.store.batch import pack
from logpipe.store.catalogue import StoredRecording, StoredRun
from logpipe.store.database import writing
from logpipe.store.writer import Writer

STEADY = (1 / 1.001, 1.0, 1.001)  # three repeats that settle any change of a percent or more


def run(
    build,
    ms=None,
    *,
    n=50,
    frames=None,
    mean=None,
    p90=None,
    layers=(),
    pads=(),
    memory=(),
    arena=None,
    source="tflite",
    failure=None,
    cut=False,
    delegation=None,
    **labels,
):
    """A run with median latency `ms`, or these `frames`. `layers` is pairs of name and ms."""
    made = Run(source, labels={"build": str(build), **labels}, delegation=delegation)
    if frames:
        path = made.add(Series("path", "inference", "latency", "ms"))
        for frame in frames:
            path.add(frame)
    elif ms or mean:
        made.add(
            Series("path", "inference", "latency", "ms", n=n, p50=ms, mean=mean or ms, p90=p90)
        )
    for position, (name, time) in enumerate(layers):
        made.add(Series("layer", name, "time", "ms", position=position, mean=time))
    for name, rate in dict(pads).items():
        made.add(Series("pad", name, "throughput", "1/s", mean=rate))
    for kind, size in dict(memory).items():
        made.add(Series("memory", kind, "size", "bytes").once(size))
    if arena is not None:
        made.add(Series("arena", "normal", "size", "bytes", instance=1).once(arena))
    if failure:
        made.fail(failure)
    if cut:
        made.cut_short("stops early.")
    for problem in made.problems:
        problem.path = "made-up.log"
    return made


def repeats(build, ms, **rest):
    return [run(build, ms * factor, **rest) for factor in STEADY]


def store(db, runs):
    """Write the runs, named r0, r1 and so on."""
    recordings = []
    for number, each in enumerate(runs):
        stored = StoredRun(f"r{number}", each.source, 1, each.labels, {}, datetime(2024, 1, 1))
        recordings.append((StoredRecording(number, stored.name, [], [], {}, 1, {}, [stored]), []))
    with writing(db, create=True) as database:
        Writer(database, db.parent).write(pack(runs), recordings)
