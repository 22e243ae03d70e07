import json

import pytest

from tests.support import DATA, SAMPLES

HERE = DATA / "openvino"
CURRENT = SAMPLES / "laptop-e/412/openvino"
LATENCY = "SELECT n, p50_ms, p90_ms, mean_ms, max_ms, first_ms, init_ms FROM latency"
LAYERS = "SELECT layer, mean_ms FROM layer_time ORDER BY position"
LAYER_SUM = "SELECT sum(mean_ms) FROM layer_time"
HEADER = "layerName;execStatus;layerType;execType;realTime (ms);cpuTime (ms)"
CPP_SUMMARY = """\
Command line parameters;
d;GPU;
m;C:\\models\\net.xml;
report_type;average_counters;

Configuration setup;
API;async;
number of parallel infer requests;4;

Execution results;
read model time (ms);1.500000;
compile model time (ms);20.000000;
first inference time (ms);9.000000;
total number of iterations;100;
Median latency (ms);2.250000;
Percentile boundary;50;
Average latency (ms);2.500000;
Max latency (ms);7.000000;
throughput;400.125000;

Group Latencies;
Data shape;Median;Average;Min;Max;
[1,3];8.00;8.00;8.00;8.00;
"""


def text(name):
    return (HERE / name).read_text("utf-8")


def table(request, *rows, total=None, heading="Performance counts for"):
    lines = [f"[ INFO ] {heading} {request}-th infer request"]
    for name, ms in rows:
        status = "Status.EXECUTED" if ms else "Status.NOT_RUN"
        lines.append(
            f"{name} {status} layerType: Conv execType: jit "
            f"realTime (ms): {ms:.3f} cpuTime (ms): {ms:.3f}"
        )
    total = sum(ms for _, ms in rows) if total is None else total
    return "\n".join([*lines, f"Total time: {total:.3f} milliseconds\n"])


def results(*latency):
    lines = ["Count: 10 iterations", "Duration: 50.00 ms", *latency, "Throughput: 200.00 FPS"]
    return "".join(f"[ INFO ] {line}\n" for line in lines)


@pytest.mark.parametrize(
    ("folder", "latency", "per_second", "layer_ms"),
    [
        ("2021.4", (400, 9.70, None, None, None, 21.27, 378.51), 196.39, 3.617),
        ("2022.1", (400, 4.70, None, 5.42, 14.03, 30.86, 191.78), 212.74, 2.946),
        ("2022.3", (400, 4.53, None, 4.77, 13.27, 9.84, 237.52), 189.93, 3.202),
        ("2022.3-sorted", (400, 4.83, None, 5.20, 18.23, 4.46, 244.82), 184.60, 2.971),
        ("2026-sorted", (600, 8.24, None, 9.38, 35.82, 6.60, 253.38), 204.51, (2.881 + 5.455) / 2),
        (
            "2026-json-average",
            (3000, None, 0.09625, 0.16544, 10.69095, 13.5, 237.75),
            5138.97,
            0.049,
        ),
    ],
)
def test_the_console_of_every_version(lab, folder, latency, per_second, layer_ms):
    lab.ingest(HERE / folder / "benchmark_app.log")
    assert lab.rows(LATENCY) == [pytest.approx(latency)]
    assert lab.value("SELECT per_second FROM throughput") == per_second
    assert lab.value(LAYER_SUM) == pytest.approx(layer_ms)
    assert lab.rows("SELECT source, status, labels['delegate'], labels['profiled'] FROM runs") == [
        ("openvino-console", "ok", "cpu", "true")
    ]
    assert lab.warnings() == []


@pytest.mark.parametrize("folder", ["2021.4", "2022.3", "2026-sorted", "2026-json"])
def test_a_folders_reports_are_one_run_that_agrees_with_the_console(lab, folder):
    lab.ingest(HERE / folder)
    console, report = lab.rows(
        "SELECT any_value(source), sum(layer_time.mean_ms), count(*), any_value(latency.p50_ms), "
        "any_value(init_ms) FROM runs JOIN layer_time USING (run) JOIN latency USING (run) "
        "GROUP BY run ORDER BY 1"
    )
    assert report[0] == "openvino-report"
    assert report[1:] == pytest.approx(console[1:], abs=0.005)
    assert lab.warnings() == []


@pytest.mark.parametrize("folder", ["2022.1", "2026-json-average"])
def test_reports_that_are_broken_at_the_source_give_no_layer_times(lab, folder):
    lab.ingest(*(HERE / folder).glob("*report*"))
    assert lab.rows(LAYERS) == []
    assert lab.value("SELECT count(mean_ms) FROM latency") == 1
    assert lab.warnings() == ["lost_at_source"]


def test_a_sorted_report_is_read_if_it_is_all_there_is(lab):
    lab.ingest(HERE / "2026-sorted/benchmark_sorted_report.csv")
    assert lab.value(LAYER_SUM) == pytest.approx(5.455)  # the last request's total on the console
    assert lab.warnings() == []


def test_a_paste_from_a_gpu(lab):
    lab.ingest(HERE / "gpu-paste.txt")
    top = "SignNet/stage_1/conv_3x3/batchnorm/mul"
    assert lab.rows("SELECT layer, position, mean_ms FROM top_layers(1)") == [(top, 2, 21.958)]
    assert (
        lab.value("SELECT mean FROM measures WHERE metric = 'cpu_time' AND position = 2") == 0.388
    )
    assert lab.rows("SELECT count(*), count(mean) FROM measures WHERE metric = 'time'") == [(10, 6)]
    assert lab.value("SELECT status FROM runs") == "partial"


def test_tables_are_averaged_and_equal_names_stay_apart(lab):
    log = (
        table(0, ("block...", 1), ("block...", 10), ("a: b;é", 0.002))
        + table(1, ("block...", 3), ("block...", 20), ("a: b;é", 0))
        + table(2, ("block...", 0), ("block...", 0), ("a: b;é", 0))  # a request that never ran
    )
    lab.write({"a.log": log}).ingest()
    assert lab.rows(LAYERS) == [("block...", 2), ("block...", 15), ("a: b;é", 0.001)]
    assert lab.warnings() == []


def test_sorted_tables_are_matched_by_name(lab):
    heading = "Sort performance counts for"
    log = table(0, ("a", 4), ("b", 1), heading=heading)
    lab.write({"a.log": log + table(1, ("b", 3), ("a", 2), heading=heading)}).ingest()
    assert lab.rows(LAYERS) == [("a", 3), ("b", 2)]


@pytest.mark.parametrize(
    ("second", "code"),
    [
        (table(1, ("a", 9), total=11), "bad_lines"),
        (table(1, ("a", 9), ("b", 2)).replace("): 9.000", "): 9.0x0"), "bad_lines"),
        (table(1, ("a", 9), ("b", 2)).partition("\nb")[0], "cut_short"),
        (table(1, ("x", 9), ("y", 2)), "mixed_runs"),
    ],
    ids=["row lost", "row garbled", "cut", "other layers"],
)
def test_a_damaged_table_stays_out_of_the_mean(lab, second, code):
    lab.write({"a.log": table(0, ("a", 1), ("b", 2)) + second}).ingest()
    assert lab.rows(LAYERS) == [("a", 1), ("b", 2)]
    assert lab.warnings() == [code]


def test_seconds_that_pcsort_may_have_lost_draw_a_warning(lab):
    log = table(0, ("a", 557.435), heading="Performance counts sorted for")
    lab.write({"a.log": log + results("Latency: 3560.00 ms")}).ingest()
    assert lab.warnings() == ["lost_at_source"]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["Latency:", "(99 percentile): 7.00 ms"], (None, 7, None)),
        (["Latency:", "75 percentile: 7.00 ms", "AVG: 5.00 ms"], (None, None, 5)),
        (
            ["Median: 4 ms", "Latency for each data shape group:", "Median: 9 ms", "Average: 9 ms"],
            (4, None, None),
        ),
        ([], (None, None, None)),  # as for MULTI
    ],
)
def test_a_percentile_is_never_taken_for_another(lab, lines, expected):
    lab.write({"a.log": results(*lines)}).ingest()
    assert lab.rows("SELECT p50_ms, p99_ms, mean_ms FROM latency") == [expected]
    assert lab.value("SELECT per_second FROM throughput") == 200


def test_each_execution_in_a_file_is_a_run_with_its_own_status(lab):
    whole = text("2022.3/benchmark_app.log")
    cut = whole[: whole.index("[Step 7")]
    noisy = whole.replace("[Step 7", "[ERROR] no NPU driver\n[Step 7")
    lab.write({"a.log": cut + whole + cut + "[ ERROR ] Out of memory\n" + noisy}).ingest()
    assert lab.column("SELECT status FROM runs ORDER BY part") == ["partial", "ok", "failed", "ok"]
    assert lab.value("SELECT message FROM problems WHERE code = 'run_failed'") == "Out of memory"


def test_labels(lab):
    hetero = text("2022.3/benchmark_app.log").replace("] CPU\n", "] CPU\n[ INFO ] HETERO\n")
    lab.write({"a.log": hetero, "b.log": text("2026-json/benchmark_app.log")}).ingest()
    common = {"batch": "1", "profiled": "true", "precision": "fp32"}
    assert lab.column("SELECT labels FROM runs ORDER BY run") == [
        common
        | {"model": "tiny_cnn", "delegate": "hetero:cpu", "threads": "2"}
        | {"api": "async", "requests": "1", "shape": "1x3x96x96"},
        # Its network has no real name.
        common | {"delegate": "cpu", "threads": "1", "api": "sync", "shape": "1x440"},
    ]


def test_other_programs_words_make_no_run(lab):
    log = "[Step 1/11] Building image\nThroughput: 30 FPS\nExecution results\nlatency;3\n"
    assert [each["code"] for each in lab.write({"a.log": log}).ingest().problems] == ["skipped"]


def test_cpp_csv_reports(lab):
    counters = f"{HEADER};\na;b;EXECUTED;Conv;ocl;1.250000;0.100000;\nTotal;;;;1.25;0.1;\n"
    lab.write({"report.csv": CPP_SUMMARY, "counters.csv": counters}).ingest()
    assert lab.rows(LATENCY) == [(100, 2.25, None, 2.5, 7, 9, 21.5)]
    assert lab.rows(LAYERS) == [("a;b", 1.25)]
    assert lab.rows("SELECT model, labels['delegate'], labels['requests'] FROM runs") == [
        ("net", "gpu", "4")
    ]
    assert lab.warnings() == []


def test_cpp_json_reports(lab):
    figures = {"iterations_num": 5, "latency_median": 2.5, "percentile_boundary": 90}
    summary = {"cmd_options": {"m": "net.xml"}, "execution_results": figures | {"throughput": 9}}
    node = {"name": "a", "status": "EXECUTED", "real_time": 1.234, "cpu_time": 1.234}
    counters = {"avg_performance": {"nodes": [node], "total_real_time": 1.234}}
    lab.write({"a.json": json.dumps(summary), "b.json": json.dumps(counters, indent=4)}).ingest()
    assert lab.rows(LATENCY) == [(5, None, 2.5, None, None, None, None)]
    assert lab.rows(LAYERS) == [("a", 1.234)]
    assert lab.warnings() == []


def test_a_failed_report(lab):
    lab.write({"a.csv": CPP_SUMMARY.partition("read model")[0] + "error;No GPU;\n"}).ingest()
    assert lab.rows("SELECT status, message FROM runs JOIN problems USING (run)") == [
        ("failed", "No GPU")
    ]


def test_reports_that_went_through_a_spreadsheet(lab):
    summary, counters = (
        (CURRENT / f"benchmark_{name}.csv").read_text("utf-8")
        for name in ("report", "average_counters_report")
    )
    lab.write(
        {
            "plain/a.csv": summary,
            "plain/b.csv": counters,
            "commas/a.csv": "Monday,\n,\n" + summary.replace(";", ",").replace("\n", ",,x\n"),
            "commas/b.csv": counters.replace(HEADER, HEADER.upper()).replace(";", ","),
            "german/a.csv": summary.replace(".", ",").replace(",onnx", ".onnx"),
            "german/b.csv": counters.replace("0.", "0,").replace("1.", "1,").replace("2.", "2,"),
        }
    ).ingest()
    figures = lab.rows(
        "SELECT p50_ms, (SELECT sum(mean_ms) FROM layer_time WHERE run = latency.run) FROM latency"
    )
    assert figures == [(1.42, pytest.approx(float(counters.split(";")[-1]), abs=0.002))] * 3
    assert lab.warnings() == []


def test_an_ambiguous_time_is_refused(lab):
    [problem] = (
        lab.write({"a.csv": f"{HEADER}\na;EXECUTED;Conv;jit;1,234;1,234\n"}).ingest().problems
    )
    assert (problem["code"], problem["line"]) == ("ambiguous", 2)


def counters_of(ms):
    return f"{HEADER}\na;EXECUTED;Conv;jit;{ms};{ms}\nTotal;;;;{ms};{ms}\n"


def test_a_report_cut_in_its_second_header_is_partial(lab):
    lab.write({"a.csv": counters_of(1) + HEADER[:20]}).ingest()
    assert lab.rows("SELECT status, mean_ms FROM runs JOIN layer_time USING (run)") == [
        ("partial", 1)
    ]


def test_renamed_reports_of_two_executions_are_not_mixed(lab):
    lab.write(
        {
            "old_benchmark_report.csv": CPP_SUMMARY,
            "old_benchmark_average_counters_report.csv": counters_of(1),
            "new_benchmark_report.csv": CPP_SUMMARY.replace("2.25", "3.25"),
            "new_benchmark_average_counters_report.csv": counters_of(2),
        }
    ).ingest()
    both = "SELECT latency.p50_ms, layer_time.mean_ms FROM latency JOIN layer_time USING (run)"
    assert sorted(lab.rows(both)) == [(2.25, 1), (3.25, 2)]


def test_a_report_left_by_an_earlier_execution_is_a_run_of_its_own(lab):
    lab.write(
        {
            "benchmark_report.csv": CPP_SUMMARY.replace("average_c", "detailed_c"),
            "benchmark_average_counters_report.csv": counters_of(1),
            "benchmark_detailed_counters_report.csv": counters_of(2),
        }
    ).ingest()
    assert lab.value("SELECT layer_time.mean_ms FROM layer_time JOIN latency USING (run)") == 2
    assert lab.warnings() == ["mixed_runs"]


def test_a_report_and_a_console_in_one_file(lab):
    console = text("2022.3/benchmark_app.log")
    counters = text("2022.3/benchmark_average_counters_report.csv")
    lab.write({"a/x.log": console + counters, "b/x.log": counters + console}).ingest()
    assert lab.column("SELECT source FROM runs ORDER BY path, part") == [
        *("openvino-console", "openvino-report"),
        *("openvino-report", "openvino-console"),
    ]


def test_a_cut_json_report_costs_only_itself(lab):
    cut = text("2026-json/benchmark_detailed_counters_report.json")[:900]
    summary = text("2026-json/benchmark_report.json")
    result = lab.write({"a/1.json": summary, "a/2.json": cut, "b/2.json": cut}).ingest()
    assert lab.rows("SELECT status, n FROM runs JOIN latency USING (run)") == [("partial", 3000)]
    assert {(each["path"], each["code"]) for each in result.problems} == {
        ("a/2.json", "cut_short"),
        ("b/2.json", "damaged"),
    }


@pytest.mark.parametrize("depth", [70, 200_000])
def test_deep_json_is_refused(lab, depth):
    deep = '{"cmd_options": ' + "[" * depth + "]" * depth + "}"
    [problem] = lab.write({"a.json": deep}).ingest().problems
    assert problem["code"] == "over_limit"


def test_tables_with_no_heading_are_runs_of_their_own_and_are_not_averaged(lab):
    printed = (
        "performance counts:\n"
        "conv1  EXECUTED  layerType: Convolution  realTime: {0}  cpu: {0}  execType: jit\n"
        "Total time: {0} microseconds\n"
    ).format
    lab.write({"a": printed(100) + printed(900)}).ingest()
    in_order = "SELECT part, mean_ms FROM layer_time JOIN runs USING (run) ORDER BY part"
    assert lab.rows(in_order) == [(1, 0.1), (2, 0.9)]
