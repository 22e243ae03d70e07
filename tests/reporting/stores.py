"""Stores of made-up runs, and what a report makes of them."""

from logpipe.model.runs import Run, Tensor
from logpipe.model.series import Series
from logpipe.reporting.content import gather
from logpipe.store.database import open_for_writing, open_read_only
from tests.support import store_runs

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


def store(db, runs, findings=()):
    """`runs` maps names to runs. `findings` stand in for those of the rules, as dicts."""
    store_runs(db, runs)
    if findings is not None:
        with open_for_writing(db) as database:
            _plant(database, findings)
    return db


def _plant(database, findings):
    usual = {"run": None, "severity": "warning", "code": "rule", "subject": "it"}
    usual |= {"message": "Look at it.", "topic": "run", "query": "SELECT 1", "weight": 0.5}
    database.execute("CREATE TABLE planted AS FROM findings LIMIT 0")
    database.execute("CREATE OR REPLACE VIEW findings AS FROM planted")
    for finding in findings:
        row = usual | finding
        marks = ", ".join("?" * len(row))
        database.execute(
            f"INSERT INTO planted ({', '.join(row)}) VALUES ({marks})", [*row.values()]
        )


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
    return runs, [{"run": name, "subject": name, "message": name} for name in HOSTILE]


def content_of(db, where=None, top=10):
    with open_read_only(db) as database:
        return gather(database, where, top)


def plot(content, ending):
    [found] = [each for each in content.plots if each.id.endswith(ending)]
    return found


def traces(content, ending):
    return {each.get("name"): each for each in plot(content, ending).figure["data"]}


def row_names(figure):
    return figure["layout"]["yaxis"]["ticktext"]
