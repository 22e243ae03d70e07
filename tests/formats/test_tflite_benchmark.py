"""benchmark_model and its relatives: runs, latency, memory and delegates."""

import pytest

from tests.support import DATA

TFLITE = DATA / "tflite"
LATENCY = "SELECT n, mean_ms, p50_ms, first_ms, init_ms FROM latency JOIN runs USING (run)"
HEADER = "STARTING!\nLog parameter values verbosely: [0]\nGraph: [m/net.tflite]\n"
WARM_UP = "count=4 first=9000 curr=2000 min=1000 max=9000 avg=3500 std=3200\n"
MEASURED = "count=50 first=2100 curr=1900 min=1500 max=2500 avg=2000 std=100\n"
ANNOUNCE = "Running benchmark for at least 1 iterations and at least 0.5 seconds.\n"
TIMINGS = (
    "Inference timings in us: Init: 5000, First inference: 9000, "
    "Warmup (avg): 3500, Inference (avg): 2000\n"
)
RESULTS = f"Initialized session in 5ms.\n{ANNOUNCE}{WARM_UP}{ANNOUNCE}{MEASURED}{TIMINGS}"
GPU_PARTIAL = (
    "Explicitly applied GPU delegate, and the model graph will be partially executed by the "
    "delegate w/ 1 delegate kernels.\n"
)
XNNPACK = "INFO: Created TensorFlow Lite XNNPACK delegate for CPU.\n"


def by_file(lab, columns, joined=""):
    rows = lab.rows(f"SELECT path, {columns} FROM runs {joined} ORDER BY path, part")
    found = {}
    for path, *row in rows:
        found.setdefault(path, []).append(tuple(row))
    return found


def latencies(lab):
    columns = "status, n, mean_ms, first_ms, init_ms"
    return by_file(lab, columns, "LEFT JOIN latency USING (run)")


def test_each_run_of_a_file_has_its_own_settings_and_results(lab):
    lab.ingest(TFLITE / "runs.log")
    labels = "model, labels['threads'], labels['delegate'], labels['xnnpack']"
    assert lab.rows(f"SELECT status, delegation, {labels} FROM runs ORDER BY part") == [
        ("ok", None, "iris_landmark", "1", "cpu", "false"),
        ("ok", None, "iris_landmark", "2", "cpu", "false"),
        ("ok", None, "iris_landmark", None, "cpu", "default"),
        ("ok", "full", "iris_landmark", "2", "xnnpack", "true"),
        ("failed", "failed", "selfie_segmentation", None, "xnnpack", "true"),
        ("failed", None, "missing", None, "cpu", "default"),
        ("ok", None, "box_filter", None, "cpu", "default"),
        ("ok", None, "hand_landmark_lite", None, "cpu", "default"),
    ]
    assert lab.rows(f"{LATENCY} WHERE part IN (1, 5, 6, 8) ORDER BY part") == [
        pytest.approx((83, 12.0781, 11.999, 13.042, 2.083)),
        pytest.approx((1, 4.698, 4.698, 7.975, 6.908)),
    ]
    memory = "SELECT kind, peak_bytes / 2 ** 20 FROM memory WHERE run LIKE '%#4' ORDER BY 1"
    assert dict(lab.rows(memory)) == pytest.approx({"footprint": 12.3164, "rss": 22.6445})
    messages = dict(lab.rows("SELECT part, message FROM problems JOIN runs USING (run)"))
    assert messages.keys() == {5, 6, 7}
    assert "unresolved custom op: Convolution2DTransposeBias" in messages[5]
    assert "Could not open 'models/missing.tflite'" in messages[6]
    assert "dynamic shapes" in messages[7]


def test_tensorflow_1_prints_its_times_in_another_order(lab):
    lab.ingest(TFLITE / "tf1_sweep.log")
    assert lab.rows(f"{LATENCY} WHERE part IN (1, 4) ORDER BY part") == [
        pytest.approx((18, 57.7861, None, 93.12, 6.175)),
        pytest.approx((10, 1297, None, 2022.4, 6.732)),
    ]
    profiled = lab.column("SELECT labels['profiled'] FROM runs ORDER BY part")
    assert profiled == ["false", "false", "true", "false"]
    assert lab.warnings() == []


def test_logcat_runs_say_whether_the_delegate_really_ran(lab):
    lab.ingest(TFLITE / "logcat_benchmarks.txt")
    assert lab.rows("SELECT labels['delegate'], delegation, status FROM runs ORDER BY part") == [
        ("nnapi", "none", "ok"),
        ("nnapi", "partial", "ok"),
        ("gpu", "partial", "ok"),
        ("nnapi", "failed", "failed"),
    ]
    counts = "SELECT metric, mean FROM measures WHERE kind = 'model' AND unit = 'count'"
    assert dict(lab.rows(counts)) == {"delegated_nodes": 4, "nodes": 13}
    problems = "SELECT part, code FROM problems JOIN runs USING (run) ORDER BY ALL"
    assert lab.rows(problems) == [(1, "fell_back"), (1, "lost_at_source"), (4, "run_failed")]


def test_a_dry_runs_zeros_are_not_measurements(lab):
    lab.ingest(TFLITE / "kws_dry_run.log")
    assert lab.rows(LATENCY) == [(None, None, None, None, 1.094)]
    assert lab.warnings() == []


def test_litert_blocks_are_in_ms_and_repeat_no_run(lab):
    prefix = "INFO: [./litert/tools/benchmark_litert_model.h:82] "
    block = [
        "Model initialization: 5.00 ms",
        "Warmup (first):       9.00 ms",
        "Warmup (avg):         3.50 ms (4 runs)",
        "Inference (avg):      2.00 ms (50 runs)",
        "Inference (std):      0.10",
        "Overall footprint:    11.50 MB",
    ]
    native = RESULTS.replace(TIMINGS, "") + "".join(f"{prefix}{row}\n" for row in block)
    pip = (TFLITE / "litert_benchmark.txt").read_text(encoding="utf-8")
    lab.write({"native": native, "pip": pip * 2, "mixed": HEADER + RESULTS + pip}).ingest()
    from_pip = ("ok", 50, 1.25, 1.75, 4.67)
    assert latencies(lab) == {
        "native": [("ok", 50, 2, 9, 5)],
        "pip": [from_pip, from_pip],
        "mixed": [("ok", 50, 2, 9, 5), from_pip],
    }
    assert lab.rows("SELECT run, peak_bytes FROM memory") == [("native", 11.5 * 2**20)]


def test_pasted_and_cut_logs_never_pass_the_warm_up_for_the_result(lab):
    lab.write(
        {
            "closing lines": TIMINGS + TIMINGS.replace("2000", "2500"),
            "last lines": MEASURED + TIMINGS,
            "in warm-up": HEADER + RESULTS.partition(ANNOUNCE + MEASURED)[0],
            "before closing": HEADER + RESULTS.replace(TIMINGS, ""),
            "in a number": TIMINGS[:-2],
            "second start": HEADER + RESULTS + "STARTING!\n",
            "contradiction": HEADER + RESULTS.replace("(avg): 2000", "(avg): 7000"),
        }
    ).ingest()
    assert latencies(lab) == {
        "closing lines": [("ok", None, 2, 9, 5), ("ok", None, 2.5, 9, 5)],
        "last lines": [("ok", 50, 2, 9, 5)],
        "in warm-up": [("partial", None, None, 9, 5)],
        "before closing": [("partial", 50, 2, 9, 5)],
        "in a number": [("partial", None, None, 9, 5)],
        "second start": [("ok", 50, 2, 9, 5), ("partial", None, None, None, None)],
        "contradiction": [("ok", None, 7, 9, 5)],
    }
    assert lab.column("SELECT path FROM problems WHERE code = 'bad_values'") == ["contradiction"]


def test_footprints_of_every_wording_and_zeros_as_not_measured(lab):
    delta = "Memory footprint delta from the start of the tool (MB): "
    lab.write(
        {
            "2020": TIMINGS + "Peak memory footprint (MB): init=1 overall=2\n",
            "zero": TIMINGS + delta + "init=0 overall=0\n",
            "all six digits": TIMINGS + delta + "init=1 overall=3.50000",
            "perhaps cut": TIMINGS + delta + "init=1 overall=3",
        }
    ).ingest()
    assert by_file(lab, "status, peak_bytes / 2 ** 20", "LEFT JOIN memory USING (run)") == {
        "2020": [("ok", 2)],
        "zero": [("ok", None)],
        "all six digits": [("ok", 3.5)],
        "perhaps cut": [("partial", None)],
    }


def test_delegation_in_every_wording(lab):
    replacing = "Replacing {} node(s) with delegate ({}) node, yielding 2 partitions{}.\n".format
    gpu = "Use gpu: [1]\n"
    cases = {
        "2019": (gpu + "Applied GPU delegate.\n", ("gpu", None, None, None)),
        "2020": (
            "Use nnapi : [1]\nApplied NNAPI delegate, and the model graph will be completely "
            "executed w/ the delegate.\n",
            ("nnapi", "full", None, None),
        ),
        "only asked": (gpu + "GPU delegate created.\n", ("gpu", None, None, None)),
        "unsupported": (
            gpu + "GPU acceleration is unsupported on this platform.\n",
            ("gpu", "none", None, None),
        ),
        "xnnpack took the rest": (
            gpu + "No operations will run on the GPU, and all 9 operations will run on the CPU.\n"
            f"{XNNPACK}{replacing('8 out of 9', 'TfLiteXNNPackDelegate', '')}",
            ("gpu", "none", 0, 9),
        ),
        "hexagon": (
            "Use Hexagon: [1]\n"
            "Hexagon delegate: 30 nodes delegated out of 31 nodes with 1 partitions.\n",
            ("hexagon", "partial", 30, 31),
        ),
        "subgraphs": (
            gpu
            + replacing("2 out of 2", "TfLiteGpuDelegateV2", " for subgraph 1 (body)")
            + replacing("5 out of 7", "TfLiteGpuDelegateV2", " for subgraph 0 (main)")
            + GPU_PARTIAL,
            ("gpu", "partial", 5, 7),
        ),
        "external": (
            "External delegate path: [libnpu.so]\n" + GPU_PARTIAL.replace("GPU", "EXTERNAL"),
            ("external", "partial", None, None),
        ),
        "ios": (
            f"{gpu}2020-10-28 14:41:14.151361+0800 App[3921:935759] "
            + replacing("7 out of 7", "TfLiteMetalDelegate", " for the whole graph"),
            ("gpu", "full", 7, 7),
        ),
    }
    lab.write({name: HEADER + lines + RESULTS for name, (lines, _) in cases.items()}).ingest()
    count = "(SELECT mean FROM measures m WHERE m.run = runs.run AND metric = '{}')".format
    columns = f"labels['delegate'], delegation, {count('delegated_nodes')}, {count('nodes')}"
    assert by_file(lab, columns) == {name: [row] for name, (_, row) in cases.items()}


def test_stderr_finds_its_run_wherever_it_lands(lab):
    run = "Graph: [net.tflite]\n" + RESULTS
    after = (run + XNNPACK + run).replace("net", "other")  # or it would pass for a copy
    lab.write({"before": XNNPACK + run + run + XNNPACK + run, "after": after})
    lab.ingest()
    assert by_file(lab, "labels['xnnpack']") == {
        "before": [("default",), (None,), ("default",)],
        "after": [("default",), (None,)],
    }


def test_a_failed_run_has_no_latency_even_if_times_were_printed(lab):
    lab.write(
        {
            "tool": f"{HEADER}ERROR: Node number 3 failed to invoke.\n{RESULTS}"
            "ERROR: Benchmarking failed.\n",
            "app": HEADER + "Failed to allocate tensors!\n",
        }
    ).ingest()
    assert latencies(lab) == {
        "tool": [("failed", None, None, None, 5)],
        "app": [("failed", None, None, None, None)],
    }


def test_a_sweeps_summary_adds_only_the_runs_that_the_log_lacks(lab):
    summary = (
        "==============Summary of All Runs w/ Different Performance Options==============\n"
        f"INFO: cpu w/ 2 threads (xnnpack): {MEASURED}"
        f"INFO:           cpu w/ 1 threads: {WARM_UP}"
        "INFO:                   gpu-fp16:  failed!\n"
    )
    runs = (
        f"Num threads: [2]\nGraph: [net.tflite]\nUse xnnpack: [1]\n{RESULTS}"
        "Num threads: [1]\nGraph: [net.tflite]\nUse gpu: [1]\nFailed to apply GPU delegate.\n"
    )
    lab.write({"alone": summary, "with runs": runs + summary}).ingest()
    columns = "labels['delegate'], labels['threads'], status, mean_ms"
    xnnpack, cpu = ("xnnpack", "2", "ok", 2), ("cpu", "1", "ok", 3.5)
    assert by_file(lab, columns, "LEFT JOIN latency USING (run)") == {
        "alone": [xnnpack, cpu, ("gpu", None, "failed", None)],
        "with runs": [xnnpack, ("gpu", "1", "failed", None), cpu],
    }


def test_any_wrapper_is_learnt_from_the_first_line_that_is_ours(lab):
    rows = (HEADER + "Use gpu: [1]\n" + GPU_PARTIAL + RESULTS).splitlines()
    text = "".join(f"<job {n * 7}> ({n:3}) INFO: {row}\n" for n, row in enumerate(rows))
    lab.write({"wrapped": text}).ingest()
    assert lab.rows("SELECT model, delegation FROM runs") == [("net", "partial")]
    assert latencies(lab) == {"wrapped": [("ok", 50, 2, 9, 5)]}


def test_other_programs_with_similar_lines_make_no_run(lab):
    desktop = (
        "Graph: [frozen.pb]\nNum threads: [4]\nAverage inference timings in us: "
        "Warmup: 9000, no stats: 2000, with stats: 2200\n"
    )
    other = "STARTING!\nLoaded model net.onnx\ncount=0\nThe times called for it.\n"
    lab.write(
        {"desktop": desktop, "other": other, "graph": "Call Graph: [a, b]\n", "ours": TIMINGS}
    ).ingest()
    assert lab.column("SELECT path FROM runs") == ["ours"]
    assert lab.warnings() == []


def test_a_last_line_that_is_provably_whole_needs_no_line_end(lab):
    memory = RESULTS + "Memory footprint delta from the start of the tool (MB): init=0 overall="
    lab.write(
        {
            "average": RESULTS.rstrip(),
            "average cut": RESULTS.rstrip()[:-1],
            "kib 396": memory + "0.386719",
            "kib 7360": memory + "7.1875",
            "kib 7360 cut": memory + "7.187",
            "kib open": memory + "12.5",  # 12.5039 starts so too
        }
    ).ingest()
    footprint = "LEFT JOIN latency USING (run) LEFT JOIN memory USING (run)"
    assert by_file(lab, "status, mean_ms, peak_bytes", footprint) == {
        "average": [("ok", 2, None)],
        "average cut": [("partial", 2, None)],
        "kib 396": [("ok", 2, 396 * 1024)],
        "kib 7360": [("ok", 2, 7360 * 1024)],
        "kib 7360 cut": [("partial", 2, None)],
        "kib open": [("partial", 2, None)],
    }


def test_wrapped_lines_above_the_first_telling_one_are_read_too(lab):
    pasted = {
        "settings": "Num threads: [2]\nGraph: [net.tflite]\n" + RESULTS,
        "tail": MEASURED + TIMINGS,
    }
    for name, text in pasted.items():
        lab.write({name: "".join(f"app.js:11 [WASM] {line}\n" for line in text.splitlines())})
    lab.ingest()
    assert by_file(lab, "labels['threads'], n, max_ms", "JOIN latency USING (run)") == {
        "settings": [("2", 50, 2.5)],
        "tail": [(None, 50, 2.5)],
    }
    assert lab.warnings() == []


def test_very_slow_runs_and_exponents_of_three_digits(lab):
    log = (
        "count=2 first=2950000 curr=2950680 min=2950000 max=2950680 avg=2.95034e+006 std=340\n"
        "Inference timings in us: Init: 1234567890, First inference: 3000000, "
        "Warmup (avg): 3e+006, Inference (avg): 2.95034e+006\n"
    )
    lab.write({"whole": log, "cut": log[:-2]}).ingest()
    assert latencies(lab) == {
        "whole": [("ok", 2, pytest.approx(2950.34), 3000, pytest.approx(1234567.89))],
        "cut": [("partial", None, None, 3000, pytest.approx(1234567.89))],
    }


def test_a_second_delegate_with_nothing_left_to_take_does_not_make_it_partial(lab):
    outcomes = (
        "Explicitly applied GPU delegate, and the model graph will be completely executed by the "
        "delegate.\nThough NNAPI delegate is explicitly applied, the model graph will not be "
        "executed by the delegate.\n"
    )
    lab.write({"a": HEADER + outcomes + RESULTS}).ingest()
    assert lab.rows("SELECT labels['delegate'], delegation FROM runs") == [("gpu+nnapi", "full")]
