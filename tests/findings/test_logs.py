"""Faults planted in logs, to see that the readers give what the rules look for."""

from benchmarks.generate import clock
from tests.findings.cases import findings_of
from tests.support import SAMPLES

NNAPI = """\
STARTING!
Graph: [gesture.tflite]
Use NNAPI: [1]
Loaded model gesture.tflite
Though NNAPI delegate is explicitly applied, the model graph will not be executed by the delegate.
Inference timings in us: Init: 480, First inference: 6100, Warmup (avg): 310, Inference (avg): 305
"""


def stalled_pipeline():
    return "".join(
        f"{clock((40 * frame + 960 * (frame >= 100)) * 10**6)} 7 0x55ab TRACE GST_TRACER :0:: "
        "proctime, element=(string)o'net, time=(string)0:00:00.005000000;\n"
        for frame in range(200)
    )


def memory_trace(kib_a_pass):
    points = (f"{9000 + kib_a_pass * i}\t{layer}: F\t\n" for i in range(100) for layer in "abc")
    return "9000\tstart\t\n" + "".join(points)


def test_each_planted_fault_is_found(lab):
    speech = (SAMPLES / "laptop-e/409/model=speech/speech_sample.log").read_text("utf-8")
    lab.write(
        {
            "nnapi.log": NNAPI,
            "stall.log": stalled_pipeline(),
            "leak/memory_trace_1.log": memory_trace(64),
            "steady/memory_trace_2.log": memory_trace(1),
            "speech.log": speech.replace("212/212", "100/212"),
        }
    ).ingest()
    assert [(each["run"], each["code"], each["subject"]) for each in findings_of(lab.db)] == [
        ("leak/memory_trace_1.log", "memory_growth", "rss"),
        ("nnapi.log", "delegate_unused", "nnapi"),
        ("speech.log", "gna_fallback", "GNA"),
        ("stall.log", "pipeline_stall", "o'net"),
    ]
