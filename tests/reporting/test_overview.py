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
)

MIB = 1 << 20


@pytest.fixture(scope="module")
def generated(lab_db):
    return report_of(lab_db)


def numbers(report):
    return [
        [row[0].note, *(c.text for c in row[1:])] for row in overview_blocks(report)["numbers"].rows
    ]


def test_the_first_screen_names_the_verdict_the_device_and_the_layer(generated):
    blocks = overview_blocks(generated)
    assert blocks["verdict"].title == "Build 429 should not ship"
    change, *places = blocks["verdict"].stats
    assert ("model-1" in change.label, change.value[:3]) == (True, "+15")
    assert [stat.value for stat in places] == ["cam-2", "net/block_1/conv", "build 429"]
    [step] = [item for item in blocks["changes"].items if item.tag == "step"]
    assert all(word in step.text for word in ("model-0", "build 420", "net/block_3/conv"))
    assert step.links[0].target.removeprefix("#") in blocks


def test_the_terminal_opens_with_the_verdict_and_then_the_standing_changes(generated, lab_db):
    summary = terminal.summary(generated.overview, generated.names, lab_db)
    opening, changes, *_ = summary.replace("\n  ", " ").split("\n\n")
    assert all(word in opening for word in ("429", "cam-2", "net/block_1/conv"))
    assert "build 420" in changes
    assert all("--db" in line for line in re.findall(r"logpipe \w+[^`]*", summary))


def test_the_grid_knows_the_hole_the_failure_and_the_regressions(generated):
    slots = generated.overview.slots
    assert {key for key, slot in slots.items() if slot.missing} == {("cam-3", "410")}
    assert {key for key, slot in slots.items() if slot.failed} == {("cam-1", "405")}
    step = {(f"cam-{n}", "420") for n in range(1, 11)}
    assert {key for key, slot in slots.items() if slot.worse} == step | {("cam-2", "429")}


def test_a_device_that_only_runs_other_models_misses_nothing(lab):
    runs = [run(latency(1), model="a", device="x", build=build) for build in "12"]
    runs.append(run(latency(1), model="b", device="y", build="1"))
    assert verdict.what_is_missing(report_of(store(lab.db, runs)).overview) == {}


def test_a_median_is_never_drawn_against_a_mean_and_a_commit_keeps_the_trend(lab):
    runs = [
        run(latency(3.4), model="m", build=b, commit=c) for b, c in (("1", "aaa"), ("2", "bbb"))
    ]
    runs[1].series[0].p50 = 2.74
    report = report_of(store(lab.db, runs))
    [trend] = report.overview.history.trends
    assert (trend.metric, trend.values.tolist()) == ("latency_mean", [[3.4], [3.4]])
    [plot] = [block for name, block in overview_blocks(report).items() if "history" in name]
    assert [line["y"] for line in plot.figure["data"]] == [[3.4, 3.4]]


def test_each_configuration_has_a_row_with_its_newest_build_and_no_failed_run(lab):
    runs = [
        run(latency(ms), memory(50 * MIB), memory(MIB, "pool"), model="m", **labels)
        for ms, labels in (
            (99, {"precision": "fp32", "device": "a", "build": "9"}),
            (20, {"precision": "fp32", "device": "a", "build": "10"}),
            (30, {"precision": "fp32", "device": "b", "build": "10"}),
            (8, {"precision": "int8", "device": "a", "build": "10"}),
            (0.1, {"precision": "int8", "device": "a", "build": "10"}),
        )
    ]
    runs[-1].fail("no delegate")
    assert numbers(report_of(store(lab.db, runs))) == [
        ["precision=fp32, 2 devices, build 10", "20.0 to 30.0 ms", "50.0 MiB"],
        ["precision=int8, a, build 10", "8.00 ms", "50.0 MiB"],
    ]


def test_a_finding_is_told_once_links_to_its_plot_and_goes_when_a_build_mends_it(lab):
    def profile(model, device, build, slow):
        layers = [layer(f"conv{at}", 90 if slow and at == 0 else 1, at) for at in range(8)]
        return run(*layers, model=model, device=device, build=build)

    runs = [profile("slow", device, "2", slow=True) for device in "ab"]
    runs += [profile("mended", "a", "1", slow=True), profile("mended", "a", "2", slow=False)]
    report = report_of(store(lab.db, runs))
    assert {each.run for each in report.overview.findings.rows} == {"r0", "r1", "r2"}
    [item] = overview_blocks(report)["findings"].items
    assert ("conv0" in item.text, item.about) == (True, "r0 and 1 more")
    assert item.links[0].target == "#time&run=r0"


def test_a_single_run_opens_with_its_own_diagnosis(sample_db):
    report = report_of(sample_db, {"model": "segmenter"})
    headline, diagnosis, *_ = report.sections[0].blocks
    assert headline.title == "camera-b/412/model=segmenter/backlog"
    assert [stat.value for stat in headline.stats if stat.value.endswith("/s")]
    assert "infer_0" in diagnosis.items[0].text


def test_a_filter_leaves_out_the_problems_of_other_runs(lab):
    runs = {name: run(latency(1), device=name) for name in "ab"}
    runs["a"].cut_short("stops early.")
    db = store(lab.db, runs)
    assert "1 run cut short" in verdict.what_is_missing(report_of(db).overview)
    assert verdict.what_is_missing(report_of(db, {"device": "b"}).overview) == {}


def test_a_database_without_runs_is_an_error_with_a_way_out(lab):
    lab.write({"notes.txt": "no log"}).ingest()
    with pytest.raises(LogpipeError, match=r"holds no run.*logpipe problems"):
        report_of(lab.db)


def test_a_pipeline_without_latency_has_its_rate_as_a_headline(lab):
    pads = [
        Series("pad", name, "throughput", "1/s", mean=rate) for name, rate in (("a", 30), ("b", 12))
    ]
    report = report_of(store(lab.db, [run(*pads)]))
    assert "12.0/s" in terminal.summary(report.overview, report.names, lab.db)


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
    assert not re.search("[\x00\u202e]", html.partition("<footer")[0])
