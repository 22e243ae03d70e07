"""The overview: the verdict, the history, the fleet and the findings."""

import random
import re

import pytest

from logpipe.errors import LogpipeError
from logpipe.model.series import Series
from logpipe.reporting.report import terminal, verdict
from logpipe.reporting.report.content import Report
from logpipe.store.database import open_read_only
from tests.reporting.stores import (
    latency,
    layer,
    memory,
    overview_blocks,
    report_of,
    run,
    sampled,
    store,
    written,
)

MIB = 1 << 20


def profile(device, build, *, slow, model):
    layers = [layer(f"conv{at}", 90 if slow and at == 0 else 1, at) for at in range(8)]
    return run(*layers, model=model, device=device, build=build)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """A few small stories, each with a model of its own."""
    precisions = {
        f"precision {ms}": run(
            *(latency(ms), memory(50 * MIB), memory(MIB, "pool")),
            model="precision",
            precision=precision,
            device=device,
            build=build,
        )
        for ms, precision, device, build in (
            (99, "fp32", "a", "9"),
            (20, "fp32", "a", "10"),
            (30, "fp32", "b", "10"),
            (8, "int8", "a", "10"),
            (0.1, "int8", "a", "10"),
        )
    }
    precisions["precision 0.1"].fail("no delegate")
    pads = [Series("pad", f"p{rate}", "throughput", "1/s", mean=rate) for rate in (30, 12)]
    runs = precisions | {
        "mean": run(latency(3.4), model="trend", device="c", build="9", commit="aaa"),
        "median too": run(latency(3.4), model="trend", device="c", build="10", commit="bbb"),
        "slow a": profile("a", "10", slow=True, model="slow"),
        "slow b": profile("b", "10", slow=True, model="slow"),
        "was slow": profile("a", "9", slow=True, model="mended"),
        "mended": profile("a", "10", slow=False, model="mended"),
        "pipeline": run(*pads, model="pipeline", device="d", build="9"),
    }
    runs["median too"].series[0].p50 = 2.74
    folder = tmp_path_factory.mktemp("mixed")
    return written(store(folder / "lab.duckdb", runs), folder)


def numbers(report, model):
    rows = overview_blocks(report)["numbers"].rows
    return [[name.note, *(c.text for c in rest)] for name, *rest in rows if name.text == model]


def test_the_first_screen_names_the_verdict_the_device_and_the_layer(generated):
    blocks = overview_blocks(generated.report)
    assert blocks["verdict"].title == "Build 429 should not ship"
    change, *places = blocks["verdict"].stats
    assert ("model-1" in change.label, change.value[:3]) == (True, "+15")
    assert [stat.value for stat in places] == ["cam-2", "net/block_1/conv", "build 429"]
    [step] = [item for item in blocks["changes"].items if item.tag == "step"]
    assert all(word in step.text for word in ("model-0", "build 420", "net/block_3/conv"))
    assert step.links[0].target.removeprefix("#") in blocks


def test_the_terminal_opens_with_the_verdict_and_then_the_standing_changes(generated):
    summary = terminal.summary(generated.report.overview, generated.report.names, generated.db)
    opening, changes, *_ = summary.replace("\n  ", " ").split("\n\n")
    assert all(word in opening for word in ("429", "cam-2", "net/block_1/conv"))
    assert "build 420" in changes
    assert all("--db" in line for line in re.findall(r"logpipe \w+[^`]*", summary))


def test_the_grid_knows_the_hole_the_failure_and_the_regressions(generated):
    slots = generated.report.overview.slots
    assert {key for key, slot in slots.items() if slot.missing} == {("cam-3", "410")}
    assert {key for key, slot in slots.items() if slot.failed} == {("cam-1", "405")}
    step = {(f"cam-{n}", "420") for n in range(1, 11)}
    assert {key for key, slot in slots.items() if slot.worse} == step | {("cam-2", "429")}


def test_a_device_that_only_runs_other_models_misses_nothing(mixed):
    assert [key for key, slot in mixed.report.overview.slots.items() if slot.missing] == []


def test_a_median_is_never_drawn_against_a_mean_and_a_commit_keeps_the_trend(mixed):
    [trend] = [t for t in mixed.report.overview.history.trends if t.labels["model"] == "trend"]
    assert (trend.metric, trend.values.tolist()) == ("latency_mean", [[3.4], [3.4]])
    plot = overview_blocks(mixed.report)["history-trend-made-up-latency-mean-inference"]
    assert [line["y"] for line in plot.figure["data"]] == [[3.4, 3.4]]


def test_each_configuration_has_a_row_with_its_newest_build_and_no_failed_run(mixed):
    assert numbers(mixed.report, "precision") == [
        ["precision=fp32, 2 devices, build 10", "20.0 to 30.0 ms", "-", "50.0 MiB"],
        ["precision=int8, a, build 10", "8.00 ms", "-", "50.0 MiB"],
    ]


def test_the_matrix_gives_the_winners_margin_on_the_newest_build_and_common_device(mixed):
    plot = overview_blocks(mixed.report)["matrix-precision-made-up"]
    assert plot.figure["data"][0]["x"] == [8, 20]
    assert plot.note.startswith("precision=int8 has the best")
    assert "the next is 2.5 times that" in plot.note


def test_a_pipeline_without_latency_has_its_rate_as_a_headline(mixed):
    assert numbers(mixed.report, "pipeline") == [["made-up, d, build 9", "-", "12.0/s", "-"]]


def test_a_finding_is_told_once_links_to_its_plot_and_goes_when_a_build_mends_it(mixed):
    found = [each.run for each in mixed.report.overview.findings.rows if each.subject == "conv0"]
    assert set(found) == {"slow a", "slow b", "was slow"}
    items = overview_blocks(mixed.report)["findings"].items
    [item] = [each for each in items if "conv0" in each.text]
    assert (item.about, item.links[0].target) == ("slow a and 1 more", "#time&run=slow%20a")


def test_a_filter_leaves_out_the_problems_of_other_runs(mixed):
    assert "1 run failed" in verdict.what_is_missing(mixed.report.overview)
    only = report_of(mixed.db, {"device": "c"})
    assert verdict.what_is_missing(only.overview) == {}
    assert "only device=c" in overview_blocks(only)["verdict"].note


def test_a_single_run_opens_with_its_own_diagnosis(sample_db):
    report = report_of(sample_db, {"model": "segmenter"})
    headline, diagnosis, *charts = report.sections[0].blocks
    assert headline.title == "camera-b/412/model=segmenter/backlog"
    assert [stat.value for stat in headline.stats if stat.value.endswith("/s")]
    assert "infer_0" in diagnosis.items[0].text
    assert diagnosis.items[0].links[0].target in [f"#{chart.id}" for chart in charts]


def test_a_verdict_on_builds_whose_order_is_a_guess_says_so(lab):
    runs = [run(latency(1), model="m", build=build) for build in ("f00ba12", "c0ffee1")]
    report = report_of(store(lab.db, runs))
    opening = terminal.summary(report.overview, report.names, lab.db).partition("\n\n")[0]
    assert re.search(r"is a guess.*logpipe\s+builds\s+--db", opening, re.DOTALL)


def test_a_database_without_runs_is_an_error_with_a_way_out(lab):
    lab.write({"notes.txt": "no log"}).ingest()
    with pytest.raises(LogpipeError, match=r"holds no run.*logpipe problems"):
        report_of(lab.db)


def test_odd_numbers_and_names_never_stop_a_report(lab):
    dice = random.Random(5)
    values = (0.0, 0.0, 1.0, 1.0, -3.0, 1e-12, 2.5, 1e15)
    names = ("", "a", "a\x00'\n", "\u202e", "$runs")
    shapes = (
        *(("layer", "time", "ms"), ("element", "time", "ms"), ("path", "latency", "ms")),
        *(("cpu", "utilization", "share"), ("pad", "throughput", "1/s"), ("pad", "pts", "ms")),
        *(("memory", "size", "bytes"), ("layer", "memory", "bytes"), ("gna", "total", "ms")),
        *(("gna", "stall", "ms"), ("path", "init", "ms"), ("delegate", "time", "ms")),
    )

    def some(choices, amount):
        return dice.choices(dice.sample(choices, dice.choice((1, 2, 4))), k=amount)

    def series():
        (kind, metric, unit), amount = dice.choice(shapes), dice.choice((0, 1, 2, 30))
        taken, times = some(values, amount), some((*values, None), amount)
        return sampled(kind, dice.choice(names), metric, unit, taken, times, additive=True)

    def labels():
        keys = dice.sample(("device", "build", "model", "threads"), 2)
        return {key: dice.choice(names[1:]) for key in keys}

    runs = {
        f"{names[n % 5]}{n}": run(*(series() for _ in range(25)), **labels()) for n in range(20)
    }
    with open_read_only(store(lab.db, runs)) as database:
        report = Report(database, None, 10)
        html, _ = report.page()
    assert len(report.plots()) > 20
    assert re.findall(".{0,60}[\x00\u202e].{0,20}", html.partition("<footer")[0]) == []
