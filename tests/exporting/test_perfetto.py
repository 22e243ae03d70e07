import json
from collections import Counter

import pytest
from backports import zstd

from logpipe.errors import LogpipeError
from logpipe.exporting import perfetto
from logpipe.formats.onnxruntime.events import START_UP
from logpipe.model.runs import Run
from logpipe.model.series import Series
from tests.exporting import viewer
from tests.support import DATA, ROOT, SAMPLES, store_runs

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
    series = Series(kind, name, "time", "ms", **{"additive": True, "track": "layers", **fields})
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
            each["name"].removesuffix("_kernel_time"),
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
    drawn = sorted(each[2:] for each in viewed.slices if each.name not in START_UP)
    assert drawn == profile_spans(profile)
    assert ({each.thread for each in viewed.slices}, viewed.counters) == ({"main thread"}, {})


def test_elements_are_on_their_threads_and_paths_are_async(fleet, export):
    viewed, notes = export(fleet, model="segmenter")
    [run] = viewed.processes
    assert Counter(each.thread for each in viewed.slices if each.name == "infer_0") == {
        "infer queue:src": 90
    }
    assert {each.thread for each in viewed.slices if " -> " in each.name} == {None}
    assert len(viewed.counters[run, "queue infer queue level (count)"]) == 90
    assert (run, "cpu 1 utilization (share)") in viewed.counters
    assert "samples of pads" in notes


def test_training_steps_share_a_track_beside_their_memory(fleet, export):
    viewed, _ = export(fleet, source="nntrainer-trace", model="cnn")
    [run] = viewed.processes
    threads = {each.thread for each in viewed.slices}
    assert threads == {"layers", None}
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
    assert len(viewed.slices) == fleet.value("SELECT count(*) FROM spans")
    of_pads = "SELECT count(time_ms) FROM samples WHERE kind = 'pad' AND metric <> 'throughput'"
    assert f"Left out {fleet.value(of_pads):,} samples of pads" in notes


def test_with_no_clock_at_all_it_fails(fleet, tmp_path):
    with pytest.raises(LogpipeError, match=r"nothing to put on a timeline.*4 runs with no clock"):
        perfetto.export(tmp_path / "trace.json", db=fleet.db, where={"source": "tflite"})
    assert list(tmp_path.iterdir()) == []


def test_samples_that_lack_their_time_are_counted(lab, export):
    memory = Series("memory", "rss", "size", "bytes", values=[1, 2, 3], times_ms=[5, None, None])
    viewed, notes = export(stored(lab, [memory]))
    assert viewed.counters == {("r0", "memory rss size (bytes)"): [(5 * MS, 1)]}
    assert "Left out 2 samples with no clock" in notes


def test_slices_that_overlap_on_a_track_become_async(lab, export):
    calls = timed("element", "e", (0, 10), (5, 15), (6, 7), (10, 12), (12, 12), (12, 13))
    viewed, _ = export(stored(lab, [calls]))
    assert [(each.thread, each.start_ns / MS) for each in viewed.slices] == [
        *[("layers", start) for start in (0, 10, 12, 12)],
        (None, 5),
        (None, 6),
    ]


def test_an_element_that_was_logged_late_stays_on_its_thread(lab, export):
    calls = [timed("element", "a", (0, 10.25)), timed("element", "b", (10, 12))]
    assert [each[1:] for each in export(stored(lab, calls))[0].slices] == [
        ("layers", "a", 0, 10.25 * MS),
        ("layers", "b", 10.25 * MS, 2 * MS),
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
    real = [timed("layer", "conv", (at, at + 1), position=7 * at) for at in (1, 2)]
    sampled = [timed("element", "e", (0, at), position=at, track=None) for at in (1, 2)]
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


def test_the_runs_of_a_format_1_database_keep_their_slices(lab, export):
    lab.db.write_bytes(zstd.decompress((ROOT / "tests/store/formats/1.duckdb.zst").read_bytes()))
    viewed, _ = export(lab, source="nntrainer-trace")
    steps = lab.rows(
        "SELECT (time_ms - value) * 1e6, value * 1e6 FROM samples JOIN runs USING (run) "
        "WHERE source = 'nntrainer-trace' AND unit = 'ms' ORDER BY ALL"
    )
    assert len(steps) > 100
    assert sorted(each[3:] for each in viewed.slices) == steps
