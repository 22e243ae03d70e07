"""tensor_filter's own lines."""

import pytest

from tests.pipelines.conftest import RECORDINGS, recording

LOG = (RECORDINGS / "tensor_filter.txt").read_text("utf-8")


def call(clock, ms):
    return f"** INFO: {clock}: [net.tflite] Invoke took {ms} ms\n"


def test_calls_alone_among_tracer_records_and_at_midnight(lab):
    night = (
        call("23:59:59.900", "2,500") + call("00:00:00.000", "3,500") + call("00:00:00.100", "4")
    )
    lab.write(
        {"alone": LOG, "traced": recording("no-queue.log", "latency") + LOG, "night": night[:-3]}
    ).ingest()
    latency = "SELECT name, n, mean_ms FROM latency WHERE run = '{}' ORDER BY name"
    models = [
        ("models/person_det.tflite", 20, pytest.approx(24.5513, rel=1e-4)),
        ("models/pose.tflite", 10, pytest.approx(8.6171, rel=1e-4)),
    ]
    assert lab.rows(latency.format("alone")) == models
    assert lab.rows(latency.format("traced"))[1:] == models
    assert lab.rows(latency.format("night")) == [("net.tflite", 2, 3)]
    # The log's own Throughput says 40.73 for the first.
    rates = lab.column("SELECT per_second FROM throughput WHERE run <> 'traced' ORDER BY run, name")
    assert rates == pytest.approx([10, 5, 10], rel=0.02)
    assert lab.rows("SELECT run, status FROM runs ORDER BY 1") == [
        ("alone", "ok"),
        ("night", "partial"),
        ("traced", "ok"),
    ]
