"""Links, roles, own times, rates and drops. The right values follow from the launch lines."""

from itertools import pairwise

import pytest

from tests.pipelines.conftest import recording

LINKS = "SELECT upstream, downstream FROM links WHERE run = ?"
ROLES = "SELECT name, role FROM _logpipe.nodes JOIN _logpipe.runs USING (run_id) WHERE run = ?"
SINKS = "SELECT name, mean FROM measures WHERE run = ? AND kind = 'sink' AND metric = 'throughput'"


def chains(*launch_lines):
    return {link for line in launch_lines for link in pairwise(line.split())}


THREE = chains("cam capsfilter0 t a encode file", "t q_view overlay display", "t b infer results")
BINS = chains("cam capsfilter0 t q infer first", "t q#2 infer#2 second")


@pytest.mark.parametrize("tracers", ["all", "latency", "stats"])
def test_each_tracer_gives_the_whole_graph(ask, tracers):
    assert set(ask(LINKS, f"{tracers}/three-one-slow")) == THREE
    assert set(ask(LINKS, f"{tracers}/funnel-slow-after")) == chains(
        "left capsfilter0 join q_infer infer results", "right capsfilter1 join"
    )
    bases = ask("SELECT DISTINCT basis FROM links WHERE run = ?", f"{tracers}/three-one-slow")
    assert bases == [("latency" if tracers == "latency" else "stats",)]


def test_links_go_through_bins_and_namesakes_stay_apart(ask):
    assert set(ask(LINKS, "all/bins")) == BINS
    slowest = "SELECT layer, mean_ms FROM top_layers(2) WHERE run = ?"
    assert ask(slowest, "all/bins") == [
        ("infer#2", pytest.approx(15.5, abs=1)),
        ("infer", pytest.approx(5.5, abs=1)),
    ]


def test_a_dump_adds_what_the_latency_tracer_cannot_see(ask):
    """That tracer has no record of a source or sink where the path leaves a bin."""
    found = ask("SELECT upstream, downstream, basis FROM links WHERE run = ?", "dumped/bins")
    assert len(found) == len(BINS)
    assert {basis for *_, basis in found} == {"dot"}
    assert dict(ask(SINKS, "dumped/bins")) == pytest.approx({"first": 30, "second": 30}, rel=0.05)
    [(feeder,)] = [(upstream,) for upstream, downstream, _ in found if downstream == "second"]
    time = "SELECT op_type, mean_ms FROM layer_time WHERE run = ? AND layer = ?"
    assert ask(time, "dumped/bins", feeder) == [("GstIdentity", pytest.approx(15.5, abs=1))]


def test_a_dump_of_another_pipeline_is_not_used(lab):
    lab.write({"gst.log": recording("no-queue.log", "latency"), "other.dot": recording("bins.dot")})
    lab.ingest()
    links = lab.rows("SELECT upstream, downstream FROM links")
    assert set(links) == chains("cam capsfilter0 pre infer results")


def test_a_queue_is_known_by_its_thread_and_not_its_name(ask):
    roles = dict(ask(ROLES, "latency/leaky-upstream"))
    assert [name for name, role in roles.items() if role == "queue"] == [
        "inbox",
        "middle",
        "outbox",
    ]
    assert (roles["cam"], roles["infer"], roles["results"]) == ("source", "element", "sink")


def test_an_element_that_is_named_like_a_queue_is_ranked(lab):
    log = recording("no-queue.log", "latency").replace("(string)infer", "(string)q_net")
    lab.write({"gst.log": log}).ingest()
    assert lab.column("SELECT layer FROM top_layers(1)") == ["q_net"]


@pytest.mark.parametrize("tracers", ["all", "latency"])
@pytest.mark.parametrize(
    ("name", "slowest", "ms"),
    [
        ("blocked-tee", "infer", 10),
        ("tee-without-queues", "infer", 15),
        ("slow-sink", "app", 70),
        ("playback", "decode", 5),
        ("leaky-slow-start", "infer", 29),
        ("mixer-slow-input", "dewarp", 60),
    ],
)
def test_no_element_is_charged_for_waiting(ask, tracers, name, slowest, ms):
    top = ask("SELECT layer, mean_ms FROM top_layers(1) WHERE run = ?", f"{tracers}/{name}")
    assert top == [(slowest, pytest.approx(ms + 0.75, abs=0.75))]


@pytest.mark.parametrize("tracers", ["all", "latency", "stats"])
def test_the_rate_of_each_sink(ask, tracers):
    rates = dict(ask(SINKS, f"{tracers}/leaky-drops"))
    assert rates == pytest.approx({"display": 30.0, "results": 12.3}, abs=0.06)


def test_a_sink_that_got_nothing_has_a_rate_of_zero(ask):
    assert dict(ask(SINKS, "all/dead-branch")) == pytest.approx(
        {"display": 30, "results": 0}, rel=0.02
    )


@pytest.mark.parametrize("tracers", ["all", "latency", "stats"])
def test_drops_are_the_planted_ones_and_no_others(ask, tracers):
    found = ask(
        "SELECT split_part(run, '/', 2), element, buffers_in, dropped FROM drops "
        "WHERE starts_with(run, ?) AND share < 1 ORDER BY ALL",
        tracers,
    )
    assert found == [
        ("funnel-slow-after", "q_infer", 60, 21),
        ("leaky-drops", "q_infer", 150, 86),
        ("leaky-slow-sink", "q", 60, 33),
        ("leaky-slow-start", "q", 60, 19),
        ("leaky-upstream", "inbox", 90, 44),
        ("lossy-element", "gate", 60, 24),
        ("nested-tee", "q1", 60, 25),
        ("two-slow-branches", "q_infer", 150, 108),
        ("two-slow-branches", "q_rec", 150, 64),
    ]


def test_buffers_in_a_queue_where_a_log_is_cut_are_not_dropped(lab):
    logs = {}
    for tracers in ("all", "latency", "stats"):
        lines = recording("growing-queue.log", tracers).splitlines(keepends=True)
        logs[f"{tracers}-end.log"] = "".join(lines[: len(lines) * 2 // 3])
        logs[f"{tracers}-start.log"] = "".join(lines[len(lines) // 2 :])
    lab.write(logs).ingest()
    assert lab.value("SELECT count(*) FROM runs") == 6
    assert lab.rows("FROM drops") == []


def test_elements_are_spans_on_their_streaming_threads(ask):
    tracks = ask(
        "SELECT name, track FROM _logpipe.measures "
        "WHERE run = ? AND metric = 'time' AND kind = 'element'",
        "latency/leaky-upstream",
    )
    assert dict(tracks) == {
        "capsfilter0": "cam:src",
        "pre": "inbox:src",
        "infer": "middle:src",
        "post": "outbox:src",
    }
