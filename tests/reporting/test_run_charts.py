"""A run in, the numbers of its plots out."""

import pytest

from logpipe.model.series import Series
from tests.reporting.stores import (
    content_of,
    latency,
    layer,
    plot,
    row_names,
    run,
    sampled,
    store,
    traces,
    with_arena,
)

MIB = 1 << 20


@pytest.fixture
def report(lab):
    return lambda made, **options: content_of(store(lab.db, {"r": made}), **options)


def test_top_layers_keep_equal_names_apart_and_say_what_is_left_out(report):
    made = run(layer("conv", 2, 0), layer("pool", 1, 1), layer("conv", 5, 2), layer("fc", 2, 3))
    slowest = plot(report(made, top=3), "-time")
    assert row_names(slowest.figure) == ["conv #2", "conv #0", "fc"]
    assert slowest.figure["data"][0]["x"] == [50, 20, 20]
    assert "These 3 of 4 take 90.0%" in slowest.note


def test_time_that_no_layer_owns_has_a_colour_and_a_word_of_its_own(report):
    bars = traces(report(run(layer("fc", 1), layer("fc + update", 3, kind="shared"))), "-time")
    assert (bars["no single layer"]["x"], bars["layer"]["x"]) == ([75], [25])
    assert bars["no single layer"]["marker"] != bars["layer"]["marker"]


def test_phases_stack_and_operator_types_add_up(report):
    content = report(
        run(
            layer("a", 4, 0, phase="forward", op_type="CONV"),
            layer("a", 2, 0, phase="gradient", op_type="CONV"),
            layer("b", 3, 1, phase="forward", op_type="CONV"),
            layer("c", 1, 2, phase="forward", op_type="ADD"),
        )
    )
    phases = traces(content, "-phases")
    assert {name: bars["x"] for name, bars in phases.items()} == {
        "forward": [4, 3, 1],
        "gradient": [2],
    }
    assert traces(content, "-operators")[None]["x"] == [90, 10]


def test_timelines_start_at_the_runs_first_sample_and_share_an_axis(report):
    content = report(
        run(
            sampled("element", "infer", "time", "ms", [5, 7], [90_000, 94_000]),
            sampled("cpu", "0", "utilization", "share", [0.25, 0.5], [91_000, 92_000]),
        )
    )
    assert traces(content, "-processing")["infer"]["x"] == [0, 4]
    core = traces(content, "-cpu")["core 0"]
    assert (core["x"], core["y"]) == ([1, 2], [25, 50])
    axes = [plot(content, each).figure["layout"]["xaxis"] for each in ("-cpu", "-processing")]
    assert axes[0] == axes[1]
    assert axes[0]["title"]["text"] == "time (s)"


def test_a_long_timeline_is_reduced_and_keeps_its_spike_and_its_dip(report):
    values = [10.0] * 50_000
    values[12_345], values[40_001] = 99.0, 1.0
    content = report(run(sampled("element", "infer", "time", "ms", values, range(50_000))))
    band, mean = plot(content, "-processing").figure["data"]
    assert len(mean["x"]) < 500
    assert 9.9 < min(mean["y"]) < 10 < max(mean["y"]) < 11
    when = dict(zip(band["y"], band["x"], strict=True))
    assert (when[99], when[1]) == pytest.approx((12.345, 40.001), abs=0.13)


def test_samples_without_a_clock_are_drawn_in_their_order_and_not_as_time(report):
    content = report(run(sampled("path", "inference", "latency", "ms", [3, 1, 2])))
    line = traces(content, "-over-time")["inference"]
    assert (line["x"], line["y"]) == ([0, 1, 2], [3, 1, 2])
    assert "no clock" in plot(content, "-over-time").figure["layout"]["xaxis"]["title"]["text"]


def test_of_many_pads_the_slowest_and_the_fastest_are_drawn(report):
    pads = [sampled("pad", f"p{n}", "throughput", "1/s", [n, n], [0, 1]) for n in range(1, 21)]
    content = report(run(*pads))
    assert set(traces(content, "-rate")) == {f"p{n}" for n in (1, 2, 3, 4, 17, 18, 19, 20)}
    assert "of 20" in plot(content, "-rate").note


def test_the_buffer_timeline_has_a_mark_per_buffer(report):
    content = report(
        run(
            sampled("pad", "a.src", "buffer_size", "bytes", [8, 8], [105, 900]),
            sampled("pad", "z.src", "buffer_size", "bytes", [8, 8, 8], [100, 200, 300]),
        )
    )
    figure = plot(content, "-buffers").figure
    assert row_names(figure) == ["z.src", "a.src"]
    assert (figure["data"][0]["x"], figure["data"][0]["y"]) == (
        [0, 100, 200, 5, 800],
        [0, 0, 0, 1, 1],
    )


def test_the_distribution_counts_every_pass_and_names_what_is_off_the_axis(report):
    values = [10 + n / 1000 for n in range(1000)] + [5000]
    found = plot(report(run(sampled("path", "p", "latency", "ms", values))), "-distribution")
    assert sum(found.figure["data"][0]["y"]) == 1000
    assert "Off the axis: 1 at 5,000 ms" in found.note
    assert [line["x0"] for line in found.figure["layout"]["shapes"]] == [10.5, 10.9, 10.99]


def test_a_printed_summary_is_drawn_with_its_start_up(report):
    content = report(run(latency(10), Series("path", "inference", "init", "ms").once(80)))
    bars = traces(content, "-latency")
    assert (bars["steady"]["x"], bars["start"]["x"]) == ([9, 10, 12], [80])


def test_the_arena_with_the_highest_peak_is_drawn_against_its_size(report):
    made = with_arena(run(), 4 * MIB, [MIB], [], dump=1)
    tensors = [(0, 1, 2 * MIB), (1, 2**31 - 1, 3 * MIB), (2, 2, MIB)]
    content = report(with_arena(made, 8 * MIB, [2 * MIB, 5 * MIB, 4 * MIB], tensors, dump=2))
    assert {name: each["y"] for name, each in traces(content, "-arena").items()} == {
        "live tensors": [2, 4],
        "peak, 5.00 MiB at step 1": [5],
        "arena size, 8.00 MiB": [8, 8],
    }
    boxes = traces(content, "-arena-map")
    at_peak = boxes["live at the peak"]
    assert (at_peak["base"], at_peak["x"], at_peak["width"]) == ([0.5, -0.5], [2, 2], [3, 2])
    assert boxes["other"]["y"] == [3.5]  # on top of the one tensor that is live beside it
    assert row_names(plot(content, "-layer-memory").figure) == ["node 1", "node 2", "node 0"]


@pytest.mark.parametrize(("unit", "expected"), [("ms", [30, 10]), ("cycles", [75, 25])])
def test_gna_is_time_where_there_is_a_clock_and_else_shares(report, unit, expected):
    counters = [
        Series("gna", "GNA", metric, unit, instance=0).once(value)
        for metric, value in (("total", 40), ("stall", 10))
    ]
    content = report(run(*counters))
    bars = traces(content, "-gna")
    assert bars["active"]["y"] + bars["stall"]["y"] == expected
    assert traces(content, "-utilization")["GNA active"]["x"] == [75]


def test_what_was_not_measured_gives_no_plot_but_a_table(report):
    made = run(
        Series("gna", "GNA", "total", "ms", instance=0),
        Series("cpu", "0", "utilization", "share"),
        layer("never ran", 0),
        sampled("memory", "rss", "size", "bytes", [5], [0]),
    )
    [section] = report(with_arena(made, 0, [0], [])).sections
    assert section.plots == []
    assert "rss" in [row["name"] for row in section.measures.rows]


def test_rusage_records_give_the_load_of_each_thread_and_of_the_process(lab):
    records = [
        f"0:00:0{second}.000000000 7 0x55d0 TRACE GST_TRACER :0:: {name}-rusage, "
        f"{owner}-id=(guint64)7, ts=(guint64){second}000000000, average-cpuload=(uint)1, "
        f"current-cpuload=(uint){load * second}, time=(guint64){second}00000000;\n"
        for second in (1, 2)
        for name, owner, load in (("thread", "thread", 400), ("proc", "process", 100))
    ]
    lab.write({"gst.log": "".join(records)}).ingest()
    content = content_of(lab.db)
    assert traces(content, "-threads")["thread 7"]["y"] == [40, 80]
    assert traces(content, "-cpu")["process 7"]["y"] == [10, 20]
