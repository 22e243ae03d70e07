"""Findings, the fleet, and which runs get a section."""

import random
import re

import pytest

from logpipe.errors import LogpipeError
from logpipe.model.series import Series
from logpipe.reporting import page, terminal, wording
from logpipe.reporting.content import DETAILED_RUNS
from tests.reporting.stores import (
    content_of,
    latency,
    layer,
    memory,
    plot,
    row_names,
    run,
    sampled,
    store,
    traces,
)

MIB = 1 << 20


def test_findings_are_in_order_without_repeats_and_link_to_their_plots(lab):
    runs = {name: run(layer("conv", 1), latency(2), model="m") for name in "abc"}
    findings = [
        {"run": "a", "severity": "info", "code": "note", "weight": 1, "topic": "gna"},
        {"run": "a", "code": "slow", "weight": 0.3, "topic": "layers"},
        {"run": "b", "code": "slow", "weight": 0.4, "topic": "layers", "message": "b is slow."},
        {"run": "c", "code": "cold", "weight": 0.9, "topic": "latency", "message": "c is cold."},
    ]
    content = content_of(store(lab.db, runs, findings))
    assert [(row["code"], row["alike"], row["link"]) for row in content.diagnoses] == [
        ("cold", 0, "run-03-latency"),
        ("slow", 1, "run-02-time"),
        ("note", 0, "run-01"),  # it has no such plot
    ]
    assert terminal.summary(content).startswith(
        "3 runs of m.\n\nwarning: c is cold.\n  in c\n\nwarning: b is slow.\n  in b and 1 more\n"
    )


def test_of_many_runs_those_with_findings_and_one_of_each_source_are_detailed(lab):
    runs = {f"r{n:03}": run(latency(1), device=f"d{n}") for n in range(100)}
    runs["zz"] = run(latency(1), source="rare")
    db = store(lab.db, runs, [{"run": "r077"}])
    detailed = [section.run["run"] for section in content_of(db).sections]
    assert len(detailed) == DETAILED_RUNS
    assert {"r077", "zz"} < set(detailed)
    assert "r099" not in detailed
    only = content_of(db, {"run": "r099"})
    assert [section.run["run"] for section in only.sections] == ["r099"]
    assert only.diagnoses == []


def test_the_fleet_compares_like_with_like_and_never_draws_a_failed_run(lab):
    times = {("a", "9"): [10, 11, 15], ("a", "10"): [20], ("b", "9"): [30]}
    runs = {
        f"{device}/{build}/{ms}": run(latency(ms), model="m", device=device, build=build)
        for (device, build), each in times.items()
        for ms in each
    }
    runs["other input"] = run(latency(500), model="m", device="a", build="9", batch="8")
    runs["failed"] = run(latency(0.1), model="m", device="a", build="10")
    runs["failed"].fail("no delegate")
    content = content_of(store(lab.db, runs, [{"run": "b/9/30", "topic": "fleet"}]))

    assert row_names(plot(content, "-devices").figure) == ["b", "a"]
    first = traces(content, "-devices")["build 9"]
    assert (first["x"], first["error_x"]["array"]) == ([30, 11], [0, 4])
    assert plot(content, "-builds").figure["layout"]["xaxis"]["ticktext"] == ["9", "10"]
    assert traces(content, "-builds")["a"]["y"] == [11, 20]
    assert content.diagnoses[0]["link"] == "fleet-latency-1-devices"
    assert wording.latency_range(content.models.rows[0]) == "10.0 to 500 ms"

    cells = content.coverage.devices
    assert [[cell and cell["runs"] for cell in cells[name]] for name in "ab"] == [[4, 2], [1, None]]
    assert wording.what_is_missing(content)[:2] == ["1 run failed", "1 device missing a build"]


def test_kinds_of_memory_are_never_mixed_in_one_range(lab):
    runs = {
        "a": run(memory(50 * MIB), memory(MIB, "pool"), model="m"),
        "b": run(memory(2 * MIB, "pool"), model="m"),
    }
    [model] = content_of(store(lab.db, runs)).models.rows
    assert (wording.memory_range(model), model["memory_kind"]) == ("50.0 MiB", "rss")


def test_a_sweep_is_fastest_first_with_the_failed_last(lab):
    runs = {
        name: run(latency(ms), memory(size * MIB), model="m", delegate=name, threads="4")
        for name, ms, size in (("cpu", 30, 10), ("gpu", 10, 40), ("npu", 0, 1))
    }
    runs["npu"].fail("no driver")
    content = content_of(store(lab.db, runs, [{"run": "gpu", "topic": "sweep"}]))
    figure = plot(content, "sweep-1").figure
    assert row_names(figure) == ["1. delegate=gpu", "2. delegate=cpu", "3. delegate=npu (failed)"]
    assert [bars["x"] for bars in figure["data"]] == [[10, 30], [40, 10]]
    dots = traces(content, "sweep-1-memory").values()
    assert [(dot["x"], dot["y"]) for dot in dots] == [([40], [10]), ([10], [30])]
    assert content.diagnoses[0]["link"] == "sweep-1"


def test_a_filter_leaves_out_the_problems_of_other_runs(lab):
    runs = {name: run(latency(1), device=name) for name in "ab"}
    runs["a"].cut_short("stops early.")
    db = store(lab.db, runs)
    assert "1 run cut short" in wording.what_is_missing(content_of(db))
    assert wording.what_is_missing(content_of(db, {"device": "b"})) == []


def test_a_database_without_runs_is_an_error_with_a_way_out(lab):
    lab.write({"notes.txt": "no log"}).ingest()
    with pytest.raises(LogpipeError, match=r"holds no run.*logpipe problems"):
        content_of(lab.db)


def test_a_pipeline_without_latency_has_its_rate_as_a_headline(lab):
    pads = [
        Series("pad", name, "throughput", "1/s", mean=rate) for name, rate in (("a", 30), ("b", 12))
    ]
    assert "12.0/s" in terminal.summary(content_of(store(lab.db, {"r": run(*pads)})))


def test_odd_numbers_and_names_never_stop_a_report(lab):
    dice = random.Random(5)
    numbers = (0.0, 0.0, 1.0, 1.0, -3.0, 1e-12, 2.5, 1e15)
    names = ("", "a", "a\x00'\n", "\u202e")
    shapes = (
        *(("layer", "time", "ms"), ("element", "time", "ms"), ("path", "latency", "ms")),
        *(("cpu", "utilization", "share"), ("pad", "throughput", "1/s"), ("pad", "pts", "ms")),
        *(("memory", "size", "bytes"), ("layer", "memory", "bytes"), ("gna", "total", "ms")),
        *(("gna", "stall", "ms"), ("path", "init", "ms")),
    )

    def some(choices, amount):
        return dice.choices(dice.sample(choices, dice.choice((1, 2, 4))), k=amount)

    def series():
        (kind, metric, unit), amount = dice.choice(shapes), dice.choice((0, 1, 2, 30))
        values, times = some(numbers, amount), some((*numbers, None), amount)
        return sampled(kind, dice.choice(names), metric, unit, values, times, additive=True)

    def labels():
        keys = dice.sample(("device", "build", "model", "threads"), 2)
        return {key: dice.choice(names[1:]) for key in keys}

    runs = {f"r{n}": run(*(series() for _ in range(25)), **labels()) for n in range(DETAILED_RUNS)}
    content = content_of(store(lab.db, runs))
    assert len(content.plots) > 100
    assert not re.search("[\x00\u202e]", page.html(content).partition("<footer")[0])
