import re

import pytest

import logpipe
from tests.support import DATA

CONSOLE, TIMES, PROFILE = (
    (DATA / "trtexec" / name).read_text() for name in ("trtexec.log", "times.json", "profile.json")
)
TEGRASTATS = (DATA / "tegrastats" / "tegrastats.log").read_text()
LATENCY = "SELECT n, mean_ms, p50_ms, p99_ms FROM latency JOIN runs USING (run) ORDER BY part"
TOP = "SELECT layer, mean_ms, p50_ms FROM top_layers(1)"
FUSED = "{ForeignNode[/head/Reshape.../head/Concat_2]}"
VERSION_7 = """&&&& RUNNING TensorRT.trtexec # ./trtexec --onnx=m/net.onnx --int8 --dumpProfile
[I] Timing trace has 9 queries over 0.1 s
[I] Host Latency
[I] min: 1.5 ms (end to end 3 ms)
[I] mean: 2 ms (end to end 4 ms)
[I] median: 1.75 ms (end to end 3.5 ms)
[I] percentile: 2.5 ms at 99% (end to end 5 ms at 99%)
[I] throughput: 0 qps
[I] GPU Compute
[I] mean: 1.25 ms
[I] === Profile (10 iterations ) ===
[I]          Layer   Time (ms)   Avg. Time (ms)   Time %
[I]  conv 1 + relu 2       12.00             1.20    100.0
[I]          Total       12.00             1.20    100.0
&&&& PASSED TensorRT.trtexec # ./trtexec
"""


def test_console_and_exports_are_one_run(lab):
    lab.ingest(DATA / "trtexec")
    assert lab.rows("SELECT labels FROM runs") == [
        ({"model": "kestrel_fp16", "shape": "1x3x512x512"},)
    ]
    assert lab.rows(LATENCY) == [pytest.approx((45, 6.80849, 6.742, 8.16364), rel=1e-5)]
    assert lab.rows(TOP) == [(FUSED, 2.92055, 2.91125)]
    assert lab.rows("SELECT kind, peak_bytes FROM memory") == [("context", 22544384)]
    assert lab.warnings() == []


@pytest.mark.parametrize("stamps", [True, False])
def test_the_console_alone(lab, stamps):
    lab.write({"a.log": CONSOLE if stamps else re.sub(r"(?m)^\[.*?\] ", "", CONSOLE)}).ingest()
    assert lab.rows(LATENCY) == [(45, 6.80849, 6.742, 9.096)]
    assert lab.rows(TOP) == [(FUSED, 2.9206, 2.9113)]


def test_version_7(lab):
    lab.write({"a.log": VERSION_7}).ingest()
    assert lab.rows(LATENCY) == [(9, 2, 1.75, 2.5)]
    assert lab.rows(TOP) == [("conv 1 + relu 2", 1.2, None)]
    assert lab.rows("FROM throughput") == []
    labels = {"model": "net", "precision": "int8", "profiled": "true"}
    assert lab.value("SELECT labels FROM runs") == labels


def test_exports_alone_without_their_warm_up_and_with_unescaped_names(lab):
    old = TIMES.replace('"latencyMs"', '"endToEndMs" : 9, "latencyMs"').replace("203.426", "3.4")
    lab.write({"times.json": old, "profile.json": PROFILE.replace("/stem/", '"\\')}).ingest()
    assert lab.column("SELECT n FROM latency") == [44]
    assert lab.value("SELECT count(*) FROM layer_time") == 7


def test_an_export_of_another_launch_is_a_run_of_its_own(lab):
    lab.write({"a.log": CONSOLE, "times.json": TIMES.replace(": 6.", ": 7.")}).ingest()
    assert sorted(round(row[1]) for row in lab.rows(LATENCY)) == [7, 8]
    assert lab.warnings() == ["mixed_runs"]


def test_a_failure_and_a_cut(lab):
    failed = "&&&& RUNNING TensorRT.trtexec # x\n[E] No memory\n&&&& FAILED TensorRT.trtexec # x\n"
    lab.write({"a.log": failed + CONSOLE[: CONSOLE.index("227.80")]}).ingest()
    assert lab.column("SELECT status FROM runs ORDER BY part") == ["failed", "partial"]
    assert "No memory" in lab.column("SELECT message FROM problems")


def test_sensors_and_throttling(lab):
    lab.ingest(DATA / "tegrastats")
    board = lab.rows("SELECT mean, max FROM sensors WHERE kind = 'power' AND name = 'board'")
    assert board == [pytest.approx((12.0529, 15.469), rel=1e-5)]
    assert lab.rows("SELECT mean, peak FROM utilization WHERE kind = 'gpu'") == [
        pytest.approx((0.715833, 0.99), rel=1e-5)
    ]
    message = lab.value("SELECT message FROM findings WHERE code = 'throttling'")
    assert "from 918 to 510 MHz for 6 samples" in message
    assert "cooling" in message


def test_idling_and_waking_up_are_no_throttling(lab):
    healthy = TEGRASTATS.replace("[510]", "[918]", 5)  # one slow sample is left
    lab.write({"a.log": healthy, "b.log": re.sub(r"9\d%@\[510", "9%@[510", TEGRASTATS)}).ingest()
    assert lab.column("SELECT code FROM findings WHERE code = 'throttling'") == []


@pytest.mark.parametrize(
    ("fields", "watts", "gpu"),
    [
        ("GR3D_FREQ 45% PMIC@100C GPU@-256C POM_5V_IN 3000/2000 POM_5V_GPU 900/900", 3, 0.45),
        ("GR3D_FREQ 5%@[918,918] VDD_GPU_SOC 1000mW/1mW VDD_CPU_CV 2000mW/1mW "
         "VIN_SYS_5V0 4000mW/1mW NC 0mW/0mW VDDQ_VDD2_1V8AO 500mW/1mW", 7, 0.05),
        ("GR3D_FREQ 0%@318 GPU 1/1 CPU 2/2 SOC 3/3 CV 4/4 VDDRQ 5/5 SYS5V 6/6", 0.021, 0),
        ("GR3D_FREQ @[314,314,314] VDD_GPU 2000mW VIN 20000mW/10000mW/9mW", 20, None),
    ],
    ids=["Nano", "AGX Orin", "AGX Xavier", "Thor"],
)  # fmt: skip
def test_each_boards_total_power(lab, fields, watts, gpu):
    line = (
        f"RAM 9/99MB (lfb 9x4MB) IRAM 0/252kB(lfb 252kB) CPU [5%,off]@1190 EMC_FREQ 0% {fields}\n"
    )
    lab.write({"a.log": line}).ingest()
    assert lab.value("SELECT mean FROM sensors WHERE name = 'board'") == pytest.approx(watts)
    loads = dict(lab.rows("SELECT name, mean FROM utilization"))
    assert loads == {"0": 0.05} | ({} if gpu is None else {"gpu": gpu})
    assert (
        lab.column("SELECT name FROM sensors WHERE kind = 'temperature' OR name LIKE '%RAM'") == []
    )


def test_energy_needs_a_power_log_of_the_same_device_and_time_and_can_be_gated(lab):
    later = CONSOLE.replace("10:14:", "11:14:").replace("155.131", "150")
    hungry = re.sub(r"VDD_IN 1", "VDD_IN 2", TEGRASTATS).replace("-09-", "-10-")
    lab.write(
        {
            "a/1/bench.log": CONSOLE,
            "a/1/later.log": later,
            "a/1/power.log": TEGRASTATS,
            "b/1/bench.log": CONSOLE.replace("155.131", "140"),
            "a/2/bench.log": CONSOLE.replace("03/09/", "03/10/"),
            "a/2/power.log": hungry,
        }
    ).ingest(layout="{device}/{build}")
    watts = int(re.search(r"10:14:05.*VDD_IN (\d+)", TEGRASTATS)[1]) / 1000
    assert lab.rows("SELECT run, power_w, energy_mj FROM energy ORDER BY run") == [
        ("a/1/bench.log", watts, pytest.approx(1000 * watts / 155.131)),
        ("a/2/bench.log", pytest.approx(watts + 10), pytest.approx(1000 * (watts + 10) / 155.131)),
    ]
    limits = [{"metric": "energy", "max": "120 mJ"}]
    result = logpipe.compare("build=1", "build=2", db=lab.db, limits=limits)
    assert result.verdict == "regression"
    assert {"power", "energy"} <= {row.metric for row in result.metrics if row.source == "trtexec"}
