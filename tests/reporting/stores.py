"""Stores of made-up runs, and what a report makes of them."""

import random
from itertools import product
from types import SimpleNamespace

from logpipe.model.runs import Run, Tensor
from logpipe.model.series import Series
from logpipe.rendering.publishing import publish
from logpipe.reporting.report.content import Report
from logpipe.store.database import open_read_only
from tests.support import store_runs

_PARTS = ("expand", "conv", "project", "add")
HOSTILE = (
    "<b>bold</b>",
    "</script><img src=x onerror=alert(1)>",
    "$x^2$ %{y}",
    "../../up' \"&amp;",
    "2024-01-01",
)


def run(*series, source="made-up", **labels):
    return Run(source, labels=labels, series=list(series))


def sampled(kind, name, metric, unit, values, times=None, **more):
    times = [None] * len(values) if times is None else list(times)
    return Series(kind, name, metric, unit, values=list(values), times_ms=times, **more)


def layer(name, ms, position=None, kind="layer", **more):
    return Series(kind, name, "time", "ms", position=position, mean=ms, **more)


def latency(ms, name="inference"):
    return Series("path", name, "latency", "ms", n=50, mean=ms, min=ms * 0.9, max=ms * 1.2)


def memory(size, kind="rss"):
    return Series("memory", kind, "size", "bytes").once(size)


def with_arena(made, size, steps, tensors, dump=1):
    """`steps` is the bytes at each; `tensors` is each one's first step, last step and size."""
    made.add(Series("arena", "normal", "size", "bytes", instance=dump).once(size))
    for step, live in enumerate(steps):
        series = Series("step", f"node {step}", "memory", "bytes", position=step, instance=dump)
        made.add(series.once(live))
    made.tensors += [Tensor(dump, number, None, *each) for number, each in enumerate(tensors)]
    return made


def store(db, runs):
    store_runs(db, runs)
    return db


def generated_lab(devices=12, models=6, builds=30, layers=20):
    """Nightly runs with noise, and with these faults planted.

    From build 420 on, model-0's block_3/conv takes 40% longer on every device. In the newest build,
    model-1's block_1/conv takes three times as long on cam-2 alone. cam-3 misses build 410, and a
    run of build 405 fails on cam-1.
    """
    dice = random.Random(1)
    runs = {}
    for device, model, night in product(range(1, devices + 1), range(models), range(builds)):
        build = 430 - builds + night
        if (device, build) == (3, 410):
            continue
        speed = (1 + device / 10) * (1 + model) * dice.gauss(1, 0.004)
        times = [speed * (1 + at % 7) / 4 * dice.gauss(1, 0.005) for at in range(layers)]
        if model == 0 and build >= 420:
            times[13 % layers] *= 1.4
        if (model, device, build) == (1, 2, 429):
            times[5] *= 3
        made = run(
            *(
                layer(f"net/block_{at // 4}/{_PARTS[at % 4]}", ms, at, op_type=_PARTS[at % 4])
                for at, ms in enumerate(times)
            ),
            latency(sum(times)),
            memory((40 + model) << 20),
            device=f"cam-{device}",
            build=str(build),
            model=f"model-{model}",
        )
        if (device, model, build) == (1, 0, 405):
            made.fail("The delegate did not load.")
        runs[f"cam-{device}/{build}/model-{model}.log"] = made
    return runs


def hostile_runs():
    """Every name that a log can give is one that markup, plotly or a path would act on."""
    runs = {}
    for number, name in enumerate(HOSTILE):
        made = run(
            *(layer(each, 9 - at, at, op_type=each, phase=name) for at, each in enumerate(HOSTILE)),
            sampled("element", name, "time", "ms", [1, 2, 1], [0, 10, 20]),
            sampled("pad", name, "interval", "ms", [10, 10], [10, 20]),
            latency(10 + number, HOSTILE[0]),
            model=HOSTILE[1],
            device=name,
            build=HOSTILE[number % 2],
        )
        made.cut_short(name)
        runs[name] = made
    return runs


def report_of(db, where=None, top=10):
    with open_read_only(db) as database:
        return Report(database, where, top)


def written(db, out):
    """The `report` of a `db`, and its `page`."""
    with open_read_only(db) as database:
        report = Report(database, None, 10)
        html, scripts = report.page()
    page = publish(out, html, [], scripts=scripts).page
    return SimpleNamespace(db=db, report=report, page=page)


def by_id(blocks):
    return {block.id: block for block in blocks}


def overview_blocks(report):
    return by_id(block for section in report.sections for block in section.blocks)
