import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from logpipe.formats.onnxruntime import profile
from logpipe.store.batch import pack
from tests.formats.test_nntrainer_damage import garbled, read, samples
from tests.support import DATA, SAMPLES

LOOP = DATA / "onnxruntime/loop-1.16.json"
CUT = DATA / "onnxruntime/cut.json"
TOTALS = "SELECT layer, total_ms FROM layer_time ORDER BY total_ms DESC"


def inference(ts, dur, tid=1):
    return {"cat": "Session", "tid": tid, "dur": dur, "ts": ts, "name": "model_run", "args": {}}


def node(name, ts, dur, tid=1, provider="CPUExecutionProvider"):
    fields = {"cat": "Node", "name": f"{name}_kernel_time"}
    return inference(ts, dur, tid) | fields | {"args": {"op_name": "Op", "provider": provider}}


def written(*events):
    lines = (json.dumps(event, separators=(",", " :")) for event in events)
    return "[\n" + ",\n".join(lines) + "\n]\n"


def test_calls_of_one_name_keep_their_own_thread_provider_and_damage(lab):
    events = [
        node("a", 10, 1),
        node("a", 20, 2),
        node("a", 30, 3, tid=2),
        node("a", 40, 4, tid=2, provider="XnnpackExecutionProvider"),
        node("a", 50, None, tid=2, provider="XnnpackExecutionProvider"),
        node("a", 60, 6, tid=2, provider="XnnpackExecutionProvider") | {"cat": "Api"},
    ]
    lab.write({"profile.json": written(*events, inference(0, 100))}).ingest()
    assert lab.column("SELECT track FROM spans WHERE name = 'a' ORDER BY start_ms") == [
        *["thread 1"] * 2,
        *["thread 2"] * 2,
    ]
    calls = "SELECT note, n FROM measures WHERE name = 'a' AND metric = 'time' ORDER BY ALL"
    assert lab.rows(calls) == [("CPUExecutionProvider", 3), ("XnnpackExecutionProvider", 1)]
    assert lab.column("SELECT code FROM problems ORDER BY ALL") == ["bad_lines", "ignored"]


def test_latency_and_layers(lab):
    lab.ingest(SAMPLES / "laptop-e/412/model=cnn")
    assert lab.rows("SELECT n, p50_ms, p90_ms, first_ms, init_ms FROM latency") == [
        pytest.approx((19, 4.083, 6.523, 8.818, 7.222 + 27.573))
    ]
    assert lab.rows("SELECT layer, op_type, total_ms FROM top_layers(1)") == [
        ("/backbone/features/block1/Relu_output_0_nchwc", "Conv", pytest.approx(29.761))
    ]
    assert lab.value("SELECT mean_ms FROM op_time WHERE op_type = 'Conv'") == pytest.approx(
        77.955 / 20
    )
    assert lab.value("SELECT min(time_ms) FROM samples WHERE kind = 'layer'") == 106.764
    stem = "SELECT max FROM measures WHERE position = 0 AND metric = 'output_size'"
    assert lab.value(stem) == 294912
    assert lab.rows(
        "SELECT status, delegation, labels['shape'], labels['precision'] FROM runs"
    ) == [("ok", None, "1x3x96x96", "fp32")]
    assert lab.value("SELECT max(bytes) FROM layer_memory") == 294912
    assert lab.rows("SELECT track, depth, count(*) FROM spans GROUP BY ALL ORDER BY ALL") == [
        ("main thread", 0, 22),
        ("main thread", 1, 260),
    ]
    assert lab.rows("SELECT * FROM problems") == []


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: "\ufeff$ cat profile.json\n" + text.replace("\n", "\r\n"),
        lambda text: json.dumps(json.loads(text), indent=2, sort_keys=True),
        lambda text: json.dumps({"traceEvents": json.loads(text)}),
        lambda text: json.dumps(sorted(json.loads(text), key=lambda event: event["ts"])),
    ],
    ids=["as written", "pasted", "indented", "on one line", "sorted by start"],
)
def test_a_loop_does_not_count_its_body_twice(lab, save):
    lab.write({"profile": save(LOOP.read_text(encoding="utf-8"))}).ingest(jobs=1)
    assert lab.value("SELECT sum(total_ms) FROM layer_time") == pytest.approx(7.628)
    calls = "SELECT kind, n, total FROM measures WHERE metric = 'time' AND name = '{}' ORDER BY 1"
    assert lab.rows(calls.format("recur")) == [
        ("layer", 8, pytest.approx(0.947)),
        ("nested", 8, pytest.approx(2.506)),
    ]
    per_pass = "SELECT mean_ms FROM layer_time WHERE layer = 'cell_matmul'"
    assert lab.value(per_pass) == pytest.approx(1.126 / 8)
    assert lab.rows("SELECT * FROM problems") == []


def test_a_cut_profile_keeps_its_finished_inferences(lab):
    lab.ingest(CUT)
    assert lab.rows("SELECT n, mean_ms FROM latency") == [(3, pytest.approx(0.075))]
    assert lab.value("SELECT sum(total_ms) FROM layer_time") == pytest.approx(0.452)
    assert (lab.value("SELECT status FROM runs"), lab.warnings()) == ("partial", ["cut_short"])


def test_a_cut_profile_that_is_sorted_by_start(lab):
    first = [inference(0, 3000), node("a", 1, 1000), node("b", 1500, 1000)]
    lab.write({"p.json": written(*first, inference(4000, 3000), node("a", 4001, 1000))[:-3]})
    lab.ingest()
    assert lab.rows("SELECT layer, mean_ms FROM layer_time ORDER BY 1") == [("a", 1), ("b", 1)]


def test_a_crash_leaves_an_empty_file(lab):
    lab.write({"onnxruntime_profile__2025-01-02_03-04-05.json": ""}).ingest()
    assert (lab.value("SELECT status FROM runs"), lab.warnings()) == ("partial", ["empty_trace"])


def test_the_profiler_s_event_limit(lab, monkeypatch):
    monkeypatch.setattr(profile, "_MOST_EVENTS", 3)
    lab.write({"p.json": written(node("a", 1, 1000), inference(0, 2000), node("a", 3000, 1000))})
    lab.ingest(jobs=1)
    assert lab.rows(TOTALS) == [("a", 1)]
    assert "stopped recording" in lab.value("SELECT message FROM problems")


def test_threads_that_overlap_are_not_nested(lab):
    one = [node("a", 10, 5000), inference(0, 6000)]
    two = [node("b", 20, 1000, tid=2), inference(5, 2000, tid=2), node("b", 3000, 500, tid=2)]
    worker = node("c", 30, 250, tid=3)
    lab.write({"p.json": written(*two, worker, *one)}).ingest()
    assert lab.rows(TOTALS) == [("a", 5), ("b", 1), ("c", 0.25)]
    assert lab.warnings() == ["lost_at_source"]  # the second b is in no inference of its thread


def test_a_compiled_partition_and_a_kernel_of_no_node(lab):
    provider = "TensorrtExecutionProvider"
    partition = node(f"{provider}_TRTKernel_0", 1, 2000, provider=provider)
    kernel = node("gemm", 5, 1500) | {"cat": "Kernel", "args": {}}
    lab.write({"p.json": written(partition, kernel, node("a", 2500, 1000), inference(0, 4000))})
    lab.ingest()
    assert lab.rows("SELECT kind, total_ms FROM top_layers(9)") == [("delegate", 2), ("layer", 1)]
    assert lab.value("SELECT delegation FROM runs") == "partial"
    assert lab.rows("SELECT code, count FROM problems") == [("ignored", 1)]


def test_names_that_were_not_escaped(lab):
    text = written(node("NAME", 1, 1000), inference(0, 2000)).replace("NAME", 'a"b\\c')
    lab.write({"p.json": text}).ingest()
    assert (lab.rows(TOTALS), lab.warnings()) == ([('a"b\\c', 1)], [])


@pytest.mark.parametrize("number", ["NaN", "-5", "1e999", "9" * 5000, '"x"', "1 2"], ids=range(6))
def test_an_impossible_duration_costs_one_event(lab, number):
    text = written(node("a", 1, 777), node("b", 900, 1000), inference(0, 2000))
    lab.write({"p.json": text.replace("777", number)}).ingest()
    assert lab.rows(TOTALS) == [("b", 1)]
    assert lab.rows("SELECT code, line FROM problems") == [("bad_lines", 2)]


def test_deep_nesting_is_refused_by_name(lab):
    lab.write({"p.json": written(inference(0, 5)).replace("{}", "[" * 100_000)}).ingest()
    assert "levels of JSON nesting" in lab.value("SELECT message FROM problems")


def test_two_profiles_in_one_file(lab):
    lab.write({"p.json": written(inference(0, 1000)) + written(inference(0, 2000))}).ingest()
    assert lab.column("SELECT first_ms FROM latency ORDER BY run") == [1, 2]


@given(st.data())
def test_a_cut_gives_only_samples_of_the_whole_profile(data):
    content = LOOP.read_bytes()
    whole = samples(read("p.json", content))
    runs = read("p.json", content[: data.draw(st.integers(200, len(content) - 3))])
    assert [run.status for run in runs] == ["partial"]
    for key, values in samples(runs).items():
        assert values == whole[key][: len(values)], key


@given(st.data())
def test_garbled_lines_give_numbers_that_can_be_stored(data):
    runs = read("p.json", garbled(CUT.read_bytes(), data.draw))
    assert len(pack(runs).runs) == len(runs)
    assert all(value >= 0 for values in samples(runs).values() for value in values)


def test_a_node_that_only_overlaps_the_next_does_not_contain_it(lab):
    lab.write({"a": written(node("a", 10, 5), node("b", 14, 20), inference(9, 40))}).ingest()
    assert lab.rows(TOTALS) == [("b", 0.02), ("a", 0.005)]


def test_a_cut_inside_another_threads_first_inference_adds_no_node_time(lab):
    unfinished, worker = node("a", 11, 9, tid=2), node("b", 16, 3, tid=3)
    whole = written(node("a", 10, 5), worker, unfinished, inference(9, 40))
    lab.write({"a": whole.removesuffix("]\n")}).ingest()
    assert lab.rows(TOTALS) == [("a", 0.005), ("b", 0.003)]
