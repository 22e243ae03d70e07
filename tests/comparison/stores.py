"""Made-up runs, whose right answers are known by construction."""

from logpipe.model.runs import Run
from logpipe.model.series import Series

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
    return made


def repeats(build, ms, **rest):
    return [run(build, ms * factor, **rest) for factor in STEADY]
