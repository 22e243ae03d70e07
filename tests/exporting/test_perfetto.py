import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from logpipe.errors import LogpipeError
from logpipe.exporting import perfetto
from logpipe.exporting.chrome_trace import Lanes
from logpipe.model.runs import Run
from logpipe.model.series import Series
from tests.exporting import viewer
from tests.support import DATA, SAMPLES, store_runs

MS = 1_000_000


@pytest.fixture
def export(tmp_path):
    """Export a lab's runs. Gives what a viewer shows, and the notes as one text."""

    def exported(lab, **where):
        out = tmp_path / "trace.json"
        result = perfetto.export(out, db=lab.db, where=where)
        viewed = viewer.load(out)
        assert result.runs == len(viewed.processes)
        assert result.slices == len(viewed.slices)
        assert result.counter_values == sum(map(len, viewed.counters.values()))
        return viewed, " ".join(result.notes)

    return exported


def timed(kind, name, *spans, **fields):
    """A series of calls, each from a start to an end in ms."""
    series = Series(kind, name, "time", "ms", **{"additive": True, **fields})
    for start, end in spans:
        series.add(end - start, end)
    return series


def stored(lab, *runs):
    store_runs(lab.db, [Run("made-up", series=list(series)) for series in runs])
    return lab


def profile_spans(path):
    """The nodes and inferences of an ONNX Runtime profile, straight from its JSON."""
    return sorted(
        (
            "inference" if each["cat"] == "Session" else each["name"].removesuffix("_kernel_time"),
            each["ts"] * 1000,
            each["dur"] * 1000,
        )
        for each in json.loads(path.read_text("utf-8"))
        if each["name"].endswith(("_kernel_time", "model_run"))
    )


@pytest.mark.parametrize(
    "profile",
    [
        SAMPLES / "laptop-e/412/model=cnn/onnxruntime_profile.json",
        DATA / "onnxruntime/loop-1.16.json",  # a loop is drawn whole and once
    ],
)
def test_slices_lie_where_the_profiler_put_them(lab, export, profile):
    lab.ingest(profile)
    viewed, _ = export(lab)
    drawn = sorted(each[2:] for each in viewed.slices if each.thread != "overhead")
    assert drawn == profile_spans(profile)


def test_a_backlog_gets_lanes_and_its_level_a_counter(fleet, export):
    viewed, notes = export(fleet, model="segmenter")
    [run] = viewed.processes
    threads = Counter(each.thread for each in viewed.slices)
    assert threads["element infer_0"] == 90
    assert sum(n for name, n in threads.items() if name.startswith("queue infer queue")) == 90
    assert "queue infer queue (lane 10)" in threads
    assert len(viewed.counters[run, "queue infer queue level (count)"]) == 90
    assert (run, "cpu 1 utilization (share)") in viewed.counters
    assert "samples of pads" in notes


def test_training_steps_share_a_track_beside_their_memory(fleet, export):
    viewed, _ = export(fleet, source="nntrainer-trace", model="cnn")
    [run] = viewed.processes
    threads = {each.thread for each in viewed.slices}
    assert threads == {"path training", "path forward", "layers", "overhead"}
    assert {"conv1 (forward)", "conv1 (gradient)"} <= {each.name for each in viewed.slices}
    peak = fleet.value(f"SELECT peak_bytes FROM memory WHERE run = '{run}'")
    assert max(value for _, value in viewed.counters[run, "memory rss size (bytes)"]) == peak


def test_sampled_times_are_counters(fleet, export):
    viewed, notes = export(fleet, source="nnshark")
    assert viewed.slices == []
    assert (viewed.processes[0], "element infer time (ms)") in viewed.counters
    assert "counters, not slices" in notes


def test_every_sample_is_exported_or_accounted_for(fleet, export):
    viewed, notes = export(fleet)
    with_clock = fleet.column("SELECT DISTINCT run FROM samples WHERE time_ms IS NOT NULL")
    assert sorted(viewed.processes) == sorted(with_clock)
    without = fleet.value("SELECT count(*) FROM runs") - len(with_clock)
    assert f"Left out {without} runs with no clock" in notes
    events = len(viewed.slices) + sum(map(len, viewed.counters.values()))
    assert f"Left out {fleet.value('SELECT count(time_ms) FROM samples') - events:,} sam" in notes


def test_with_no_clock_at_all_it_fails(fleet, tmp_path):
    with pytest.raises(LogpipeError, match=r"nothing to put on a timeline.*4 runs with no clock"):
        perfetto.export(tmp_path / "trace.json", db=fleet.db, where={"source": "tflite"})
    assert list(tmp_path.iterdir()) == []


def test_samples_that_lack_their_time_are_counted(lab, export):
    memory = Series("memory", "rss", "size", "bytes", values=[1, 2, 3], times_ms=[5, None, None])
    viewed, notes = export(stored(lab, [memory]))
    assert viewed.counters == {("r0", "memory rss size (bytes)"): [(5 * MS, 1)]}
    assert "Left out 2 samples with no clock" in notes


def test_overlapping_and_enclosed_slices_get_lanes(lab, export):
    calls = timed("element", "e", (0, 10), (5, 15), (6, 7), (10, 12), (12, 12), (12, 13))
    viewed, _ = export(stored(lab, [calls]))
    assert [(each.thread, each.start_ns / MS) for each in viewed.slices] == [
        *[("element e", start) for start in (0, 10, 12, 12)],
        ("element e (lane 2)", 5),
        ("element e (lane 3)", 6),
    ]


def test_rounding_does_not_part_slices_that_touch(lab, export):
    edges = [3_600_000 * MS + 333_333_337 * step for step in range(200)]
    spans = [(edges[at] / MS, edges[at + 1] / MS) for at in range(199)]
    viewed, _ = export(stored(lab, [timed("layer", "a", *spans)]))
    assert [each[1:] for each in viewed.slices] == [
        ("layers", "a", start, 333_333_337) for start in edges[:-1]
    ]


@pytest.mark.parametrize("origin", [-7, 1_700_000_000_000])
def test_a_clock_that_perfetto_cannot_take_is_moved_for_that_run_alone(lab, export, origin):
    cpu = Series("cpu", "0", "utilization", "share", values=[0.5], times_ms=[origin + 4])
    moved = [timed("layer", "a", (origin, origin + 9)), cpu]
    viewed, notes = export(stored(lab, moved, [timed("layer", "b", (3, 4))]))
    name = f"r0 (0 is {origin} ms in the log)"
    assert viewed.slices == [(name, "layers", "a", 0, 9 * MS), ("r1", "layers", "b", 3 * MS, MS)]
    assert viewed.counters == {(name, "cpu 0 utilization (share)"): [(4 * MS, 0.5)]}
    assert "Moved the clock of 1 run" in notes


def test_absurd_times_are_left_out_and_counted(lab, export):
    calls = timed("layer", "a", (1, 2), (-1e30, 5), (1e15, 1e15 + 1))
    viewed, notes = export(stored(lab, [calls]))
    assert viewed.slices == [("r0", "layers", "a", MS, MS)]
    assert "Left out 2 samples" in notes


def test_equal_names_stay_apart(lab, export):
    real = [timed("layer", "conv", (at, at + 1), position=at) for at in (1, 2)]
    sampled = [timed("element", "e", (0, at), position=at, additive=False) for at in (1, 2)]
    viewed, _ = export(stored(lab, real + sampled))
    assert [each.name for each in viewed.slices] == ["conv #1", "conv #2"]
    assert viewed.counters == {
        ("r0", "element e #1 time (ms)"): [(MS, 1)],
        ("r0", "element e #2 time (ms)"): [(2 * MS, 2)],
    }


def test_names_stay_text(lab, export):
    name = 'a"},\\ {层} 😀'
    viewed, _ = export(stored(lab, [timed("element", name + "\x00\n", (0, 1), op_type=name)]))
    assert [each.name for each in viewed.slices] == [name + "\\x00\\n"]


def test_a_cut_run_says_so(lab, export):
    lab.ingest(DATA / "onnxruntime/cut.json")
    assert export(lab)[0].processes == ["cut.json (partial)"]


def test_a_trace_is_not_ingested_as_a_profile(fleet, lab):
    perfetto.export(lab.logs / "trace.json", db=fleet.db, where={"source": "onnxruntime"})
    lab.ingest(lab.logs, SAMPLES / "phone-d/412/cpu.log")
    assert lab.column("SELECT source FROM runs") == ["tflite"]


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 10)), min_size=1))
def test_lanes_never_overlap_and_are_as_few_as_can_be(calls):
    lanes = Lanes()
    taken = Counter()
    for start, duration in sorted(calls):
        lane = lanes.take(start, start + duration)
        taken.update((lane, moment) for moment in range(start, start + duration))
    assert max(taken.values()) == 1
    most_at_once = max(Counter(moment for _, moment in taken).values())
    assert {lane for lane, _ in taken} == set(range(most_at_once))
