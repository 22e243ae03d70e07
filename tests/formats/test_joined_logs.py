"""Logs of different producers, joined into one file in any order."""

from itertools import permutations

from tests.support import trace

LOGS = {
    "openvino-report": (
        "layerName;execStatus;layerType;execType;realTime (ms);cpuTime (ms)\n"
        "conv;EXECUTED;Convolution;jit;1.5;1.5\nTotal;;;;1.5;1.5\n"
    ),
    "nntrainer-trace": "0\tstart\t\n0\tin: F\t\n7\tfc: F\t\n",
    "tflite": "Average inference timings in us: Warmup: 3000, Init: 5000, Inference: 2000\n",
    "gstreamer-text": trace(4),
}
MEANS = {"openvino-report": 1.5, "nntrainer-trace": 7, "tflite": 2, "gstreamer-text": 4}


def test_each_is_read_once_whichever_begins_the_file(lab):
    pairs = list(permutations(LOGS, 2))
    lab.write({f"{one} {other}/log": LOGS[one] + LOGS[other] for one, other in pairs}).ingest()
    found = lab.rows(
        "SELECT path, source, max(mean) FROM runs JOIN measures USING (run) "
        "WHERE metric IN ('time', 'latency') GROUP BY run, path, source"
    )
    assert sorted(found) == sorted(
        (f"{pair[0]} {pair[1]}/log", source, MEANS[source]) for pair in pairs for source in pair
    )
