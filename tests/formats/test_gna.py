import re

import pytest

from tests.support import DATA, SAMPLES

HERE = DATA / "gna"
OLD_CPP = (SAMPLES / "laptop-e/409/model=speech/speech_sample.log").read_text("utf-8")
FIRST = "SELECT frames, wall_ms, total_ms, stall_ms, covers FROM gna WHERE utterance = 0"
COUNTERS = "SELECT total_ms, stall_ms, utilization FROM gna ORDER BY run, utterance"
UTILIZATION = "SELECT mean FROM utilization WHERE kind = 'gna'"


def text(name):
    return (HERE / name).read_text("utf-8")


def cpp_log(*utterances, version="2023.3", device="GNA_HW_WITH_SW_FBACK"):
    """Each utterance is its wall time, frames, hardware calls and rows."""
    log = f"[ INFO ] OpenVINO runtime: Build ...... {version}.0\n"
    log += f"[ INFO ] Loading model to the device {device}\n"
    for index, (wall, frames, calls, rows) in enumerate(utterances):
        log += (
            f"Utterance {index}: \nTotal time in Infer (HW and SW):\t{wall} ms\n"
            f"Frames in utterance:\t\t{frames} frames\nPerformance counts:\n"
            "   Counter descriptions   Utt scoring time   Avg infer time\n"
            + "".join(f"{name}   {ms}   1\n" for name, ms in rows.items())
            + f"Full device name: \nNumber of frames delivered to GNA HW: {calls}/{frames}\n"
        )
    return log + "[ INFO ] Execution successful\n"


def pair(total, stall, prefix=""):
    first, second = (f"{prefix}1.1 ", f"{prefix}1.2 ") if prefix else ("", "")
    return {f"{first}Total scoring time in HW": total, f"{second}Stall scoring time in HW": stall}


@pytest.mark.parametrize(
    ("log", "first"),
    [
        (text("python-draft.log"), (212, 311.39, 0.31552, 0.11277, "last inference")),
        (text("python-2021-atom.log"), (212, 470.94, 0.9842, 0.5787, "last inference")),
        (text("python-2023.3-cpu.log"), (212, 201.76, None, None, None)),
        (OLD_CPP, (212, 140.868, 67.3861, 24.4031, "utterance")),
        (text("cpp-2023.3.log"), (212, 223.47, 67.353, 24.317, "utterance")),
    ],
    ids=["draft", "python", "cpu", "old c++", "c++"],
)
def test_every_form_gives_its_utterances(lab, log, first):
    lab.write({"a.log": log}).ingest()
    assert lab.rows(FIRST) == [pytest.approx(first)]
    assert lab.column("SELECT frames FROM gna ORDER BY utterance") == [212, 148, 301, 97]
    assert lab.rows("SELECT source, status, model FROM runs") == [("gna", "ok", "kws_dnn")]
    assert lab.rows("FROM layer_time") == []
    assert lab.warnings() == []


def test_a_runs_figures_are_ratios_of_sums(lab):
    log = cpp_log((100, 100, 100, pair(90, 9)), (40, 10, 10, pair(10, 9)))
    lab.write({"a.log": log}).ingest()
    assert lab.value(UTILIZATION) == pytest.approx(0.82)
    assert lab.rows("SELECT n, mean_ms FROM latency") == [(110, pytest.approx(140 / 110))]


def test_only_the_old_forms_loading_time_means_anything(lab):
    lab.write({"new.log": text("cpp-2023.3.log"), "old.log": OLD_CPP}).ingest()
    assert lab.column("SELECT init_ms FROM latency ORDER BY run") == [None, 156.567]


def test_score_errors_are_kept_by_output(lab):
    lab.ingest(HERE / "cpp-2023.3.log")
    errors = "SELECT name, n, max FROM measures WHERE metric = 'max_error'"
    assert lab.rows(errors) == [("affine_out", 4, 0.0408661)]


@pytest.mark.parametrize(
    ("name", "words"),
    [("cpp-2023.3-emulation.log", "emulation"), ("python-2023.3-zeros.log", "even on hardware")],
)
def test_zeros_are_not_measured(lab, name, words):
    lab.ingest(HERE / name)
    assert lab.rows(COUNTERS) == [(None, None, None)] * 4
    assert lab.value(UTILIZATION) is None
    assert lab.value("SELECT count(wall_ms) FROM gna") == 4
    assert words in lab.value("SELECT message FROM problems WHERE code = 'not_measured'")


@pytest.mark.parametrize(
    ("device", "calls", "delegation", "warnings"),
    [
        ("GNA_HW_WITH_SW_FBACK", (212, 148), "full", []),
        ("GNA_HW_WITH_SW_FBACK", (173, 114), "partial", ["fell_back"]),
        ("GNA_HW_WITH_SW_FBACK", (27, 19), "full", []),  # batches of 8
        ("GNA_HW_WITH_SW_FBACK", (27, 18), "partial", ["fell_back"]),
        ("GNA_HW", (173, 114), "full", []),
        ("GNA_AUTO", (0, 0), "none", ["fell_back", "not_measured"]),
        ("GNA_SW_EXACT", (0, 0), None, ["not_measured"]),
    ],
)
def test_fallback_is_told_from_batching(lab, device, calls, delegation, warnings):
    rows = pair(50, 10) if any(calls) else pair(0, 0)
    log = cpp_log((99, 212, calls[0], rows), (99, 148, calls[1], rows), device=device)
    lab.write({"a.log": log}).ingest()
    assert lab.value("SELECT delegation FROM runs") == delegation
    assert lab.warnings() == warnings


def test_a_printed_batch_size_settles_it(lab):
    log = re.sub(r"HW: \d+/(\d+)", lambda m: f"HW: {-(-int(m[1]) // 8)}/{m[1]}", OLD_CPP)
    lab.write({"1.log": log, "8.log": log.replace("Batch size is 1", "Batch size is 8")}).ingest()
    assert lab.column("SELECT delegation FROM runs ORDER BY run") == ["partial", "full"]


def test_cycles_become_time_once_a_clock_is_given(lab):
    # Thousands of cycles, as the sample prints them on a CPU that it does not know.
    lab.write({"a.log": cpp_log((99, 212, 212, pair("2e+04", 5000)), version="2022.1")}).ingest()
    assert lab.rows(COUNTERS) == [(None, None, 0.75)]
    assert lab.warnings() == ["unknown_clock"]
    lab.ingest(gna_clock_mhz=400)
    assert lab.rows(COUNTERS) == [(50, 12.5, 0.75)]
    assert lab.warnings() == []


def test_a_clock_leaves_times_alone(lab):
    lab.write({"a.log": OLD_CPP}).ingest(gna_clock_mhz=200)
    assert lab.value("SELECT total_ms FROM gna WHERE utterance = 0") == 67.3861


@pytest.mark.parametrize("rows", [pair(10, 11), pair(100, 1)])
def test_impossible_counters_are_left_out(lab, rows):
    lab.write({"a.log": cpp_log((99, 5, 5, rows))}).ingest()
    assert lab.rows(COUNTERS) == [(None, None, None)]
    assert lab.warnings() == ["bad_values"]


def test_hetero_adds_subgraphs_and_ranks_only_cpu_layers(lab):
    rows = pair(10, 1, "raph0: ") | {"raph1: soft max": 4} | pair(30, 9, "raph2: ")
    log = cpp_log((99, 8, 8, rows), device="HETERO:GNA,CPU")
    lab.write({"new.log": log, "old.log": log.replace("2023.3", "2022.1")}).ingest()
    assert lab.rows(COUNTERS) == [(40, 10, 0.75)] * 2
    assert lab.rows("SELECT run, layer, mean_ms FROM layer_time") == [
        ("new.log", "subgraph1: soft max", 0.5)
    ]
    assert lab.warnings() == ["lost_at_source"]


@pytest.mark.parametrize(
    ("log", "start", "end", "count"),
    [
        (text("python-2021.log"), "[ INFO ] Utterance 0", "[ INFO ] Total sample", 4),
        (OLD_CPP, "Utterance 0:", "[ INFO ] Execution", 8),
    ],
    ids=["python repeats its list", "c++ runs again"],
)
def test_a_second_output(lab, log, start, end, count):
    lab.write({"a.log": log[: log.index(end)] + log[log.index(start) :]}).ingest()
    assert lab.column("SELECT utterance FROM gna ORDER BY 1") == list(range(count))


def test_each_execution_in_a_file_is_a_run_with_its_own_status(lab):
    cut = OLD_CPP[: OLD_CPP.index("Utterance 2:")]
    failed = cut + "[ ERROR ] GNA device is busy\n"
    lab.write({"a.log": cut + text("python-2021.log") + failed + text("cpp-2023.3.log")}).ingest()
    assert lab.rows(
        "SELECT status, count(*) FROM runs JOIN gna USING (run) GROUP BY part, status ORDER BY part"
    ) == [("partial", 2), ("ok", 4), ("failed", 2), ("ok", 4)]


@pytest.mark.parametrize("lost", ["Frames in utterance:\t\t\t148 frames", "Stall .* 114.743"])
def test_a_lost_line_is_reported(lab, lost):
    lab.write({"a.log": re.sub(lost, "", OLD_CPP)}).ingest()
    assert lab.warnings() == ["bad_lines"]


def test_benchmark_apps_counters_are_no_layers(lab):
    lab.ingest(HERE / "benchmark-app-2021.4.log", HERE / "benchmark-app-2023.3.log")
    assert lab.rows(COUNTERS) == [
        (None, None, pytest.approx(81100 / 127412)),
        (0.318, 0.115, pytest.approx(203 / 318)),
    ]
    assert lab.rows("FROM measures WHERE kind = 'layer'") == []
    lab.ingest(HERE / "benchmark-app-2021.4.log", gna_clock_mhz=400)
    assert lab.rows(COUNTERS)[0][:2] == pytest.approx((0.31853, 0.11578))


def test_benchmark_apps_counters_are_known_by_the_least_of_their_names(lab):
    log = text("benchmark-app-2023.3.log").replace("1.1 Total scori...", "subgraph0: 1.1 ...")
    lab.write({"a.log": log.replace("1.2 Stall scori...", "subgraph0: 1.2 S...")}).ingest()
    assert lab.rows(COUNTERS) == [pytest.approx((0.318, 0.115, 203 / 318))]


@pytest.mark.parametrize(("latency", "total_ms"), [(None, None), (0.54, 0.318), (0.01, None)])
def test_a_report_names_no_version_so_its_latency_tells_the_unit(lab, latency, total_ms):
    files = {"counters.csv": text("benchmark-app-2023.3.csv")}
    if latency:
        files["report.csv"] = (
            f"Execution results\nexecution time (ms);9\nlatency (ms);{latency}\nthroughput;9\n"
        )
    lab.write(files).ingest()
    assert lab.rows("SELECT total_ms, utilization FROM gna") == [
        (total_ms, pytest.approx(203 / 318))
    ]
    assert lab.warnings() == ([] if total_ms else ["unknown_clock"])
