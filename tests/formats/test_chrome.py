import json

import pytest

from logpipe.exporting import perfetto
from logpipe.formats.onnxruntime.profile import SOURCE as ONNX_RUNTIME
from tests.formats.in_memory import read_text, series_of
from tests.support import DATA

PYTORCH = DATA / "chrome/cnn.pt.trace.json"
REQUESTS = DATA / "chrome/requests.json"


def span(name, ts, dur, **more):
    return {"ph": "X", "name": name, "ts": ts * 1000, "dur": dur * 1000, "pid": 1, "tid": 1} | more


def edge(ph, ts, **more):
    return {"ph": ph, "ts": ts * 1000, "pid": 1, "tid": 1} | more


def read(*events, **options):
    [run] = read_text("trace.json", json.dumps({"traceEvents": events}), **options)
    return run


def codes(run):
    return sorted(str(problem.code) for problem in run.problems)


def test_pytorch_and_an_application_s_trace(lab):
    lab.write({"other.json": '[{"name": "rain", "ph": 5.6}, {"name": "x", "ph": "low"}]'})
    lab.ingest(PYTORCH, REQUESTS, lab.logs, latency="request")
    assert lab.rows("SELECT name, n, p50_ms FROM latency ORDER BY name") == [
        ("ProfilerStep", 3, pytest.approx(6.88436)),
        ("request", 12, pytest.approx(128.84, abs=0.01)),
    ]
    assert lab.rows("SELECT layer, steady_ms FROM top_layers(2) WHERE run LIKE 'cnn%'") == [
        ("aten::mkldnn_convolution", pytest.approx(5.71343)),
        ("aten::addmm", pytest.approx(0.631563)),
    ]
    stages = "SELECT layer, round(p50_ms, 2) FROM top_layers(9) WHERE run = 'requests.json'"
    assert lab.rows(stages) == [("search", 84.83), ("infer", 29.72), ("tokenize", 9.17)]
    assert lab.rows(
        "SELECT count(*), sum(self_ms), max(depth) FROM spans WHERE name = 'aten::conv2d'"
    ) == [(6, pytest.approx(0.024621), 2)]
    assert lab.rows("SELECT kind, peak_bytes FROM memory") == [("allocator", 3211264)]
    assert lab.warnings() == []


def test_self_times_are_those_of_pytorch_s_own_table():
    [run] = read_text("t.json", (DATA / "chrome/pytorch-2.13.json").read_bytes())
    totals = {name: sum(times) * 1000 for name, times in series_of(run, "time").items()}
    # As key_averages() printed them for this recording, in microseconds.
    printed = {
        "aten::addmm": 537.624,
        "aten::_slow_conv2d_forward": 499.783,
        "aten::copy_": 156.809,
    }
    assert {name: totals[name] for name in printed} == pytest.approx(printed)
    assert len(series_of(run, "latency")["ProfilerStep"]) == 3


def test_without_a_pass_there_is_no_latency_and_the_flag_is_shown():
    [run] = read_text("t.json", REQUESTS.read_text("utf-8"))
    assert series_of(run, "latency") == {}
    assert "--latency: 'request', 'search'" in run.problems[0].message
    assert codes(read(span("a", 0, 1), latency="typo")) == ["no_passes"]


def test_begin_and_end_pair_as_a_stack_in_any_order():
    events = [
        edge("B", 0, name="outer"),
        edge("B", 1, name="inner"),
        edge("B", 2, name="other thread", tid="io"),
        edge("E", 4),
        edge("E", 5, tid="io"),
        edge("E", 10),
        edge("B", 11, name="never ends"),
    ]
    for order in (events, events[::-1]):
        run = read(*order)
        assert series_of(run, "time") == {"outer": [7], "inner": [3], "other thread": [3]}
        assert "lost_at_source" in codes(run)


def test_async_spans_can_be_the_passes_and_are_never_ranked():
    frames = [
        edge(ph, ts, name="frame", cat="c", id=id, tid=tid)
        for ph, ts, id, tid in [("b", 0, 1, 1), ("b", 2, 2, 1), ("e", 8, 2, 2), ("e", 9, 1, 2)]
    ]
    assert series_of(read(*frames, span("work", 1, 3)), "time") == {"work": [3]}
    run = read(*frames, span("work", 1, 3), latency="frame")
    assert series_of(run, "latency") == {"frame": [6, 9]}
    assert run.spans["depth"].to_list() == [0, 0, 0]


def test_only_work_of_the_passes_is_ranked():
    run = read(
        span("main", 0, 100),
        span("load", 0, 50),
        *(span(f"frame {n}", 60 + 10 * n, 5) for n in range(2)),
        span("infer", 61, 2),
        span("decode", 66, 3, tid=2),
        latency="frame",
    )
    assert series_of(run, "time") == {"infer": [2], "decode": [3]}
    assert [each.per_pass for each in run.series if each.metric == "time"] == [1, 1.5]


def test_on_cuda_operators_are_ranked_by_their_kernels():
    def launch(name, ts, link, kernel_ms):
        args = {"args": {"correlation": link}}
        return [
            span(name, ts, 1, cat="cpu_op"),
            span("cudaLaunchKernel", ts + 0.25, 0.5, cat="cuda_runtime", **args),
            span(f"{name} kernel", ts * 10, kernel_ms, cat="kernel", pid=0, tid=7, **args),
        ]

    run = read(
        span("ProfilerStep#1", 0, 9, cat="user_annotation"),
        span("ProfilerStep#1", 10, 22, cat="gpu_user_annotation", pid=0, tid=7),
        *launch("aten::conv", 1, 1, 8),
        *launch("aten::relu", 3, 2, 2),
        span("cudaDeviceSynchronize", 5, 3, cat="cuda_runtime"),
    )
    assert series_of(run, "latency") == {"ProfilerStep": [9]}
    assert series_of(run, "time") == {"aten::conv": [8], "aten::relu": [2]}
    assert series_of(run, "cpu_time") == {"aten::conv": [0.5], "aten::relu": [0.5]}


def test_tensorflow_counts_a_gpu_s_work_once():
    devices = ["/job:a/device:GPU:0 Compute", "/device:GPU:0/stream:7", "/device:GPU:0/stream:all"]
    run = read(
        *(
            edge("M", 0, name="process_name", pid=n, args={"name": d})
            for n, d in enumerate(devices)
        ),
        *(
            span("Conv2D", 1, ms, pid=pid, cat="Op", args={"name": "stem/conv"})
            for pid, ms in enumerate([0.1, 4, 4])
        ),
    )
    assert series_of(run, "time") == {"stem/conv": [4]}
    assert run.series[-1].op_type == "Conv2D"


def test_counters_and_thread_names():
    run = read(
        edge("M", 0, name="thread_name", args={"name": "camera"}),
        edge("C", 2, name="queue", args={"depth": 5, "label": "x"}),
        edge("C", 1, name="queue", args={"depth": 3}),
        span("a", 0, 1),
    )
    assert series_of(run, "value") == {"queue depth": [3, 5]}
    assert run.spans["track"].to_list() == ["camera"]


@pytest.mark.parametrize(
    ("start", "end", "status", "latency"),
    [
        ("[", ",\n", "ok", [5, 6]),
        ("[", ',\n{"ph": "X", "na', "partial", [5]),
        ('{"traceEvents": [', ",\n", "partial", [5]),
    ],
    ids=["a bare array may stay open", "cut in an event", "cut between events"],
)
def test_a_trace_without_its_end(start, end, status, latency):
    events = [span("frame", 0, 5), span("a", 1, 1), span("frame", 10, 6), span("a", 11, 1)]
    text = start + ",\n".join(map(json.dumps, events)) + end
    [run] = read_text("t.json", text, latency="frame")
    assert (run.status, series_of(run, "latency")) == (status, {"frame": latency})


def test_a_profile_of_onnx_runtime_keeps_its_reader():
    text = (DATA / "onnxruntime/loop-1.16.json").read_text("utf-8")
    assert [run.source for run in read_text("t.json", text)] == [ONNX_RUNTIME]


def test_logpipe_s_own_export_gives_its_runs_again(lab):
    lab.ingest(DATA / "onnxruntime/loop-1.16.json", DATA / "nntrainer/inference")
    totals = "SELECT round(sum(total_ms), 6) FROM layer_time GROUP BY run ORDER BY 1"
    before, spans = lab.column(totals), lab.value("SELECT count(*) FROM spans")
    perfetto.export(lab.logs / "trace.json", db=lab.db, where=None)
    lab.db.unlink()
    lab.ingest()
    assert (lab.column(totals), lab.value("SELECT count(*) FROM spans")) == (before, spans)
    assert lab.rows("SELECT name, n FROM latency ORDER BY 1") == [("forward", 30), ("model_run", 8)]
    assert lab.warnings() == []
