"""Benchmarks as they come from the field: newer runtimes, forks, pastes and spreadsheets."""

import json
import re

import pytest

from tests.formats import direct
from tests.support import DATA

RANKED = ("layer", "delegate", "shared")
RESULT = (
    "count=50 first=36190 curr=35125 min=34416 max=37254 avg=35480 std=497\n"
    "Inference timings in us: Init: 198750, First inference: 49672, Warmup (avg): 39028, "
    "Inference (avg): 35480\n"
)
HEADER = "[node type] [first] [avg ms] [%] [cdf%] [mem KB] [times called] [Name]\n"
COUNTERS = "layerName;execStatus;layerType;execType;realTime (ms);cpuTime (ms)\n"


def sample(name):
    return (DATA / name).read_bytes().decode()


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "log").write_bytes(text.encode())
        runs, problems = direct.read(tmp_path / "log")
        assert problems == []
        return runs

    return read


def layers(run):
    timed = (each for each in run.series if each.kind in RANKED and each.metric == "time")
    return {each.name: each.per_pass or each.mean for each in timed}


def figure(run, metric):
    return next((each for each in run.series if each.metric == metric), None)


def warnings(run):
    return [each.message for each in run.problems if each.code.severity != "info"]


def profile(ms, passes=50, suffix=":0", share=100):
    row = f"CONV_2D {ms:.3f} {ms:.3f} {share:.3f}% 100.000% 0.000 1 [stem]{suffix}\n"
    total = f"count={passes} first=1 curr=1 min=1 max=999999 avg={ms * 1000:g} std=1"
    return f"{HEADER}{row}Timings (microseconds): {total}\n"


def test_litert_counts_calls_over_all_passes_and_numbers_its_rows(read):
    [run] = read(sample("tflite/litert_profile.log"))
    assert layers(run) == pytest.approx(
        {
            "Delegate/Convolution (NHWC, F32) IGEMM:0": 1,
            "Delegate/Fully Connected (NC, F32) GEMM:1": 3,
            "node 2": 0.75,
            "node 3": 0.25,
        }
    )


def test_litert_keeps_the_first_inference_out_of_the_steady_time(read):
    text = re.sub(r"(CUMSUM +0.000 +)0.750", r"\g<1>3.500", sample("tflite/litert_profile.log"))
    [run] = read(text)
    times = {each.metric: each.mean for each in run.series if each.name == "node 2"}
    assert times == pytest.approx({"time": 0.75, "first": 3.5, "steady": 0.5})


def test_litert_keeps_kernels_whose_numbers_repeat_in_a_second_partition(read):
    text = sample("tflite/litert_two_partitions.txt")
    [run] = read(text)
    assert (run.status, len(layers(run))) == ("ok", 13)
    total_us = int(re.search(r"curr=(\d+)", text)[1])
    assert sum(layers(run).values()) == pytest.approx(total_us / 3000, rel=1e-3)


def test_a_litert_loop_is_not_added_to_its_body(read):
    [run] = read(sample("tflite/litert_profile.log").replace("CUMSUM", " WHILE"))
    assert "node 2" not in layers(run)


def test_litert_runs_are_labelled_by_what_ran_them(read):
    text = sample("tflite/litert_gpu.log")
    [run] = read(text)
    assert (run.labels["model"], run.labels["delegate"], run.delegation) == (
        "tagger",
        "gpu",
        "full",
    )
    [silent] = read(re.sub("VERBOSE.*", "", text))
    assert "delegate" not in silent.labels


def test_the_header_of_litert_benchmark_gives_labels(read):
    text = sample("tflite/litert_verbose.log")
    other = text.replace("s:    CPU", "s:    GPU | CPU").replace(
        "<placeholder signature>", "decode"
    )
    cpu, gpu = read(text + other)
    assert cpu.labels.items() >= {"model": "lark", "threads": "2", "delegate": "cpu"}.items()
    assert "signature" not in cpu.labels
    assert (gpu.labels["delegate"], gpu.labels["signature"]) == ("gpu", "decode")
    [failed] = read(text.partition("INFO: Created")[0] + "RuntimeError: no adapter\n")
    assert failed.status == "failed"


def test_a_later_signature_has_layers(read):
    [run] = read(sample("tflite/second_signature.log"))
    assert (run.status, run.labels["signature"]) == ("ok", "decode")
    assert list(layers(run).values()) == pytest.approx([15, 8, 2])


def test_shape_and_precision_are_labels(read):
    settings = "Input shapes: [1,16:1,2]\nUse gpu: [1]\nAllow lower precision in gpu: [0]\n"
    [run] = read(settings + RESULT)
    assert (run.labels["shape"], run.labels["precision"]) == ("1x16,1x2", "fp32")
    [run] = read(sample("openvino/2022.3/benchmark_app.log"))
    assert (run.labels["shape"], run.labels["precision"]) == ("1x3x96x96", "fp32")
    report = sample("openvino/2022.3/benchmark_report.csv")
    [run] = read(report.replace("-d;", "-shape;a[1,16],b[1,2]\n-infer_precision;CPU:bf16\n-d;"))
    assert (run.labels["shape"], run.labels["precision"]) == ("1x16,1x2", "bf16")


@pytest.mark.parametrize(
    ("table", "runs"), [(profile(35), 1), (profile(64), 2), (profile(9), 2), (profile(30, 80), 2)]
)
def test_a_profile_that_cannot_be_of_the_run_above_is_its_own(read, table, runs):
    found = read(RESULT + table)
    assert len(found) == runs
    assert (figure(found[0], "latency").mean, list(layers(found[-1]))) == (35.48, ["stem"])


def test_a_node_id_that_printf_lost_still_leaves_the_name(read):
    [run] = read(profile(5, suffix=":ld"))
    assert layers(run) == {"stem": 5}


def test_shares_of_an_excerpt_say_so(read):
    [run] = read(profile(5, share=40))
    assert "excerpt" in warnings(run)[0]


@pytest.mark.parametrize("name", ["merged_kernels.log", "litert_two_partitions.txt"])
def test_a_summary_by_type_alone_gives_the_time_of_each_type(read, name):
    text = sample(f"tflite/{name}")
    [whole], [summary] = read(text), read(text[text.rindex("Number of nodes executed") :])
    assert sum(layers(summary).values()) == pytest.approx(sum(layers(whole).values()), rel=0.01)
    assert warnings(summary) == []


def test_the_status_block_replaces_the_estimate_of_an_arena(read):
    [run] = read(sample("tflite/arena_status.txt"))
    assert {each.name: each.max for each in run.series} == {"normal": 1664, "persistent": 128}


@pytest.mark.parametrize("trim", [str, str.rstrip])
@pytest.mark.parametrize("width", [80, 100, 120, 143, 180])
@pytest.mark.parametrize(
    "name",
    [
        "tflite/merged_kernels.log",
        "nntrainer/profile-adam.log",
        "openvino/2022.3/benchmark_app.log",
        "executorch/inspector.txt",
    ],
)
def test_a_wrapped_table_gives_the_clean_numbers(read, name, width, trim):
    rows = sample(name).expandtabs().splitlines()
    pieces = [row[at : at + width] for row in rows for at in range(0, len(row) or 1, width)]
    [clean], [wrapped] = read(sample(name)), read("\n".join(map(trim, pieces)) + "\n")
    assert (direct.figures(wrapped), warnings(wrapped)) == (direct.figures(clean), warnings(clean))


@pytest.mark.parametrize(
    "name",
    [
        path.relative_to(DATA).as_posix()
        for folder in (
            "tflite",
            "gna",
            "executorch",
            "tflite_micro",
            "nntrainer",
            "openvino/2022.3",
        )
        for path in sorted((DATA / folder).glob("*.*"))
        if path.suffix != ".md"
    ],
)
def test_a_whole_last_line_needs_no_line_end(read, name):
    text = (DATA / name).read_bytes().decode(errors="replace")
    ended, unended = read(text), read(text.rstrip())
    assert [(run.status, direct.figures(run)) for run in unended] == [
        (r.status, direct.figures(r)) for r in ended
    ]


@pytest.mark.parametrize("requests", [1, 2])
def test_counters_sorted_by_time_keep_their_numbers(read, requests):
    rows = [f"conv{n};EXECUTED;Conv;jit;{n}.0;{n}.0\n" for n in range(8, 0, -1)]
    text = "".join(row * requests for row in [COUNTERS, "Total;;;;36.0;36.0\n", *rows])
    [run] = read(text)
    assert (layers(run), warnings(run)) == ({f"conv{n}": n for n in range(1, 9)}, [])
    assert {each.position for each in run.series} == {None}


def test_options_that_a_spreadsheet_took_for_formulas_draw_a_warning(read):
    report = sample("openvino/2022.3/benchmark_report.csv")
    [clean], [run] = read(report), read(re.sub(r"(?m)^-\w+", "#NAME?", report))
    assert (direct.figures(run), run.labels["model"]) == (
        direct.figures(clean),
        clean.labels["model"],
    )
    assert (run.labels["profiled"], "#NAME?" in warnings(run)[0]) == ("true", True)


def test_truth_values_are_read_in_the_language_of_the_spreadsheet(read):
    text = (DATA.parent.parent / "sample_data/phone-d/409/model_report.csv").read_text()
    saved = text.replace("false", "FALSCH").replace("true", "WAHR")
    assert saved != text
    assert [run.labels for run in read(saved)] == [run.labels for run in read(text)]


def test_a_model_that_was_only_compiled_is_a_whole_run(read):
    [run] = read(
        "[Step 7/11] Loading the model to the device\n[ INFO ] Compile model took 70.00 ms\n"
        "[ INFO ] Model compiled successfully. Skipping inference due to -niter 0.\n"
    )
    assert (run.status, figure(run, "init").mean) == ("ok", 70)


def test_the_result_of_dla_benchmark(read):
    [run] = read(
        "[Step 11/12] Dumping statistics report\ncount: 800 iterations\nlatency: 25.3 ms\n"
        "system throughput: 39.0 FPS\nIP throughput per instance: 131.0 FPS\n"
    )
    assert (figure(run, "latency").p50, figure(run, "throughput").mean) == (25.3, 39)


def test_the_average_that_pcseq_overwrites_in_json_is_left_out(read):
    results = {"latency (ms)": "1.2", "avg latency": "1.0", "group": "x", "throughput": "9"}
    [run] = read(json.dumps({"cmd_options": {"-m": "a.xml"}, "execution_results": results}))
    assert (figure(run, "latency").p50, figure(run, "latency").mean) == (1.2, None)


@pytest.mark.parametrize("between", ["", "\nAnd on the CPU:\n\n"])
def test_pasted_tables_without_totals_are_a_run_each(read, between):
    row = "{} EXECUTED layerType: Conv realTime: {} cpu: 1 execType: jit\n".format
    runs = read(row("a", 100) + row("b", 200) + between + row("a", 300) + row("b", 400))
    assert [layers(run) for run in runs] == [{"a": 0.1, "b": 0.2}, {"a": 0.3, "b": 0.4}]
    assert "excerpt" in warnings(runs[0])[0]
    unlike = read(row("a", 1) + row("b", 2) + between + row("a", 3) + row("c", 4))
    assert [run.labels.get("table") for run in runs + unlike] == [None, None, "1", "2"]


def test_top_says_that_shares_are_of_an_excerpt(lab):
    lab.write({"paste.txt": profile(5, share=40), "whole.txt": profile(6)}).ingest()
    said = lab.cli("top").stderr
    assert "excerpt, because lines are missing from paste.txt." in " ".join(said.split())
