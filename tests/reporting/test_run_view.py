"""A run in; the results about it, and what its view makes of them, out."""

import pytest

from logpipe.analysis.run_details.details import load_details
from logpipe.analysis.run_details.timeline import MOST_SLICES
from logpipe.model.series import Series
from logpipe.rendering.blocks import Plot
from logpipe.store.database import open_read_only
from tests.reporting.stores import by_id, latency, layer, report_of, run, sampled, store, with_arena

MIB = 1 << 20


def made_up_runs():
    spiky = [10.0] * 50_000
    spiky[12_345], spiky[40_001] = 99.0, 1.0
    tensors = [(0, 1, 2 * MIB), (1, 2**31 - 1, 3 * MIB), (2, 2, MIB)]
    first_dump = with_arena(run(), 4 * MIB, [MIB], [], dump=1)
    failed = run(latency(0.1))
    failed.fail("The delegate did not load.")
    return {
        "equal names": run(
            layer("conv", 2, 0), layer("pool", 1, 1), layer("conv", 5, 2), layer("fc", 2, 3)
        ),
        "phases": run(
            layer("a", 4, 0, phase="forward", op_type="CONV"),
            layer("a", 2, 0, phase="gradient", op_type="CONV"),
            layer("b", 3, 1, phase="forward", op_type="CONV"),
            layer("c", 1, 2, phase="forward", op_type="ADD"),
        ),
        "cycles": run(
            Series("layer", "conv", "cycles", "cycles", position=0, mean=300),
            Series("layer", "add", "cycles", "cycles", position=1, mean=100),
        ),
        "delegated": run(
            layer("gpu", 2, 0, kind="delegate", op_type="GpuDelegate"),
            layer("lrn", 5, 1, op_type="LRN"),
            layer("pad", 1, 2, op_type="PAD"),
            layer("gpu", 2, 3, kind="delegate", op_type="GpuDelegate"),
            source="tflite",
        ),
        "timelines": run(
            sampled("element", "infer", "time", "ms", [5, 7], [90_000, 94_000]),
            sampled("cpu", "0", "utilization", "share", [0.25, 0.5], [91_000, 92_000]),
            sampled("model", "fan", "fan_speed", "number", [900, 1200], [90_000, 93_000]),
        ),
        "clocks": run(
            *(sampled("sensor", f"cpu{n}", "clock", "MHz", [1500, 1500], [0, 1]) for n in range(8)),
            sampled("sensor", "gpu", "clock", "MHz", [900, 500], [0, 1]),
        ),
        "spiky": run(sampled("element", "infer", "time", "ms", spiky, range(50_000))),
        "no clock": run(sampled("path", "inference", "latency", "ms", [3, 1, 2])),
        "pads": run(
            *(sampled("pad", f"p{n}", "throughput", "1/s", [n, n], [0, 1]) for n in range(1, 21))
        ),
        "outlier": run(
            sampled("path", "p", "latency", "ms", [10 + n / 1000 for n in range(1000)] + [5000])
        ),
        "arena": with_arena(first_dump, 8 * MIB, [2 * MIB, 5 * MIB, 4 * MIB], tensors, dump=2),
        **{
            f"gna {unit}": run(
                Series("gna", "GNA", "total", unit, instance=0).once(40),
                Series("gna", "GNA", "stall", unit, instance=0).once(10),
            )
            for unit in ("ms", "cycles")
        },
        "nothing to draw": with_arena(
            run(
                Series("gna", "GNA", "total", "ms", instance=0),
                Series("cpu", "0", "utilization", "share"),
                layer("never ran", 0),
                sampled("model", "validation", "accuracy", "share", [0.5], [0]),
            ),
            *(0, [0], []),
        ),
        "failed": failed,
    }


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    runs = made_up_runs()
    for name, each in runs.items():
        each.labels["model"] = name
    return store(tmp_path_factory.mktemp("runs") / "runs.duckdb", runs)


@pytest.fixture(scope="module")
def details(db):
    with open_read_only(db) as database:
        names = [name for (name,) in database.execute("SELECT run FROM runs")]
        return {each.name: each for each in load_details(database, names, top=3)}


@pytest.fixture(scope="module")
def views(db):
    return {name: by_id(blocks) for name, blocks in report_of(db, top=3).featured.items()}


def drawn(plot, axis):
    return {trace.get("name"): trace[axis] for trace in plot.figure["data"]}


def test_top_layers_keep_equal_names_apart_and_say_what_is_left_out(details, views):
    ranked = [(row.name, row.ms, row.share) for row in details["equal names"].layers.rows]
    assert ranked == [("conv", 5, 0.5), ("conv", 2, 0.2), ("fc", 2, 0.2), ("pool", 1, 0.1)]
    slowest = views["equal names"]["time"]
    assert slowest.figure["layout"]["yaxis"]["ticktext"] == ["conv #2", "conv #1", "fc"]
    assert "These 3 of 4 take 90.0%" in slowest.note


def test_phases_stack_and_operator_types_add_up(details, views):
    assert details["phases"].operators.rows == [("CONV", 9, pytest.approx(0.9)), ("ADD", 1, 0.1)]
    assert drawn(views["phases"]["phases"], "x") == {"forward": [4, 3, 1], "gradient": [2]}


def test_layers_with_only_cycles_show_shares_and_no_time(views):
    assert drawn(views["cycles"]["time"], "text") == {None: ["75.0%", "25.0%"]}


def test_the_delegates_partitions_lie_around_what_fell_back(views):
    plot = views["delegated"]["delegate"]
    taken, fallen = plot.figure["data"]
    assert (taken["base"], taken["x"], fallen["base"], fallen["x"]) == (
        [0, 80],
        [20, 20],
        [20],
        [60],
    )
    assert "LRN, PAD" in plot.note


def test_timelines_of_any_kind_share_one_axis_from_the_runs_first_sample(views):
    plot = views["timelines"]["timeline"]
    assert drawn(plot, "x") == {"infer": [0, 4], "core 0": [1, 2], "fan": [0, 3]}
    assert drawn(plot, "y") == {"infer": [5, 7], "core 0": [25, 50], "fan": [900, 1200]}
    assert [key for key in plot.figure["layout"] if key.startswith("xaxis")] == ["xaxis"]


def test_a_long_series_is_thinned_to_real_samples_and_keeps_its_spike_and_its_dip(details):
    [line] = details["spiky"].lines.rows
    assert len(line.x) <= 2 * (MOST_SLICES + 1)
    unusual = {x: value for x, value in zip(line.x, line.values, strict=True) if value != 10}
    assert unusual == {12_345: 99, 40_001: 1}


def test_samples_without_a_clock_are_drawn_in_their_order_and_not_as_time(details, views):
    [line] = details["no clock"].lines.rows
    assert (line.clocked, line.x, line.values) == (False, [0, 1, 2], [3, 1, 2])
    assert "no clock" in views["no clock"]["samples"].figure["layout"]["xaxis"]["title"]["text"]


def test_of_many_pads_the_slowest_and_the_fastest_are_kept(details):
    lines = details["pads"].lines.rows
    assert [line.name for line in lines] == ["p1", "p20", "p2", "p19", "p3", "p18"]
    assert lines[0].series == 20


def test_of_many_sensors_the_one_that_moves_comes_first(details):
    assert details["clocks"].lines.rows[0].name == "gpu"


def test_the_distribution_counts_every_pass_and_names_what_is_off_the_axis(details, views):
    *bins, beyond = details["outlier"].histogram.rows
    assert (sum(each.passes for each in bins), beyond.passes, beyond.middle_ms) == (1000, 1, None)
    assert "Off the axis: 1 at 5,000 ms" in views["outlier"]["latency"].note


def test_the_arena_with_the_highest_peak_is_shown_with_the_tensors_at_that_peak(details, views):
    assert details["arena"].arena.rows == [("normal", 2, 2, 8 * MIB)]
    view = views["arena"]
    assert drawn(view["arena"], "y") == {
        "live tensors": [2, 4],
        "peak, 5.00 MiB at step 1": [5],
        "arena size, 8.00 MiB": [8, 8],
    }
    assert [(name.text, *rest) for name, *rest in view["tensors"].rows] == [
        ("tensor 1", "3.00 MiB", "1 to 2", "2.00 MiB"),
        ("tensor 0", "2.00 MiB", "0 to 1", "4.00 MiB"),
    ]
    assert drawn(view["arena-map"], "y")["other"] == [3.5]  # on the one that is live beside it


@pytest.mark.parametrize(("unit", "active", "stall"), [("ms", 30, 10), ("cycles", 75, 25)])
def test_gna_is_time_where_there_is_a_clock_and_else_shares(views, unit, active, stall):
    assert drawn(views[f"gna {unit}"]["gna"], "y") == {"active": [active], "stall": [stall]}


def test_what_was_not_measured_gives_no_plot_but_a_table(views):
    view = views["nothing to draw"]
    assert not any(isinstance(block, Plot) for block in view.values())
    assert [row[1:3] for row in view["measures"].rows] == [["accuracy", "50.0%"]]


def test_a_failed_run_opens_with_its_reason_and_no_headline_number(views):
    view = views["failed"]
    assert (view["summary"].tag, view["summary"].stats) == ("failed", [])
    assert "The delegate did not load." in view["diagnosis"].items[0].text
