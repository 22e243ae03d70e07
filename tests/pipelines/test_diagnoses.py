"""Each recording gets the warnings of its planted fault, and no others."""

import re
from collections import defaultdict

import pytest

from tests.pipelines.conftest import recording

HEALTHY = [
    "three-healthy",
    "mixer-healthy",
    "playback",
    "rate-change",
    "tee-without-queues",
    "bins",
    "packets",
    "slow-start",
]
WARNINGS = {
    "back-pressure": ["pipeline_bottleneck: infer"],
    "blocked-tee": ["queue_full: q_view"],
    "dead-branch": ["frames_dropped: gate"],
    "funnel-slow-after": ["frames_dropped: q_infer", "pipeline_bottleneck: infer"],
    "growing-queue": ["latency_drift: cam -> results", "pipeline_bottleneck: infer"],
    "leaky-drops": ["frames_dropped: q_infer", "pipeline_bottleneck: infer"],
    "leaky-upstream": ["frames_dropped: inbox", "pipeline_bottleneck: infer"],
    "leaky-slow-sink": ["frames_dropped: q", "pipeline_bottleneck: app"],
    "leaky-slow-start": ["frames_dropped: q"],
    "lossy-element": ["frames_dropped: gate"],
    "mixer-slow-after": ["pipeline_bottleneck: infer"],
    "mixer-slow-input": ["pipeline_bottleneck: dewarp"],
    "nested-tee": ["frames_dropped: q1", "pipeline_bottleneck: seg"],
    "no-queue": ["pipeline_bottleneck: infer"],
    "no-queue-slow-sink": ["pipeline_bottleneck: app"],
    "one-slow-frame": ["slow_frame: nms"],
    "shared-thread": ["pipeline_bottleneck: infer"],
    "sink-stall": ["pipeline_stall: file"],
    "slow-sink": ["pipeline_bottleneck: app"],
    "stall-before-slowest": ["pipeline_stall: pre"],
    "three-one-slow": ["pipeline_bottleneck: encode"],
    "two-slow-branches": [
        "frames_dropped: q_infer",
        "frames_dropped: q_rec",
        "pipeline_bottleneck: encode",
        "pipeline_bottleneck: infer",
    ],
} | {name: [] for name in HEALTHY}
NEED_MORE_THAN_LATENCY = ("dead-branch", "no-queue-slow-sink")


@pytest.fixture(scope="module")
def found(ask):
    by_run = defaultdict(dict)
    columns = "run, code || ': ' || subject, severity, message"
    for run, key, severity, message in ask(f"SELECT {columns} FROM findings ORDER BY ALL"):
        by_run[run][key] = severity, message
    return by_run


def warnings(findings):
    return [key for key, (severity, _) in findings.items() if severity == "warning"]


@pytest.mark.parametrize("name", WARNINGS)
def test_warnings(found, name):
    assert warnings(found[f"all/{name}"]) == WARNINGS[name]
    with_latency = [] if name in NEED_MORE_THAN_LATENCY else WARNINGS[name]
    assert warnings(found[f"latency/{name}"]) == with_latency


@pytest.mark.parametrize("name", WARNINGS)
def test_a_log_without_times_blames_nobody_and_names_the_tracer(found, name):
    findings = found[f"stats/{name}"]
    # The stats tracer alone does show the time of a sink behind an overloaded queue.
    codes = {key.partition(":")[0] for key in findings if key != "pipeline_bottleneck: app"}
    assert codes <= {"cause_unknown", "frames_dropped", "pipeline_stall"}
    assert "pipeline_bottleneck: app" in findings or any(
        "add the tracer latency(flags=" in message for _, message in findings.values()
    )
    assert name not in HEALTHY or warnings(findings) == []


@pytest.mark.parametrize(
    ("run", "key", "says"),
    [
        ("all/back-pressure", "pipeline_bottleneck: infer", "wait 148 ms in q_infer"),
        ("all/back-pressure", "pipeline_bottleneck: infer", "slows display to 19.8 a second"),
        ("all/blocked-tee", "queue_full: q_view", "display waits for the clock"),
        ("latency/blocked-tee", "queue_full: q_view", "which delays results"),
        ("all/leaky-drops", "frames_dropped: q_infer", "86 of 150 frames (57%), because infer"),
        ("all/leaky-upstream", "frames_dropped: inbox", "because infer takes 70.5 ms"),
        ("all/leaky-upstream", "pipeline_bottleneck: infer", "next limit is post, at 24.6"),
        ("all/three-one-slow", "pipeline_bottleneck: encode", "next limit is infer, at 24.9"),
        ("all/nested-tee", "pipeline_bottleneck: seg", "the tee, which slows boxes to 16.4 a"),
        ("all/shared-thread", "pipeline_bottleneck: infer", "a thread of its own"),
        ("all/one-slow-frame", "slow_frame: nms", "Frame 80 of cam -> results took 198 ms"),
        ("all/one-slow-frame", "slow_frame: nms", "9 more queued behind it"),
        ("latency/dead-branch", "dead_end: q_infer", "the stats tracer would tell"),
        ("stats/back-pressure", "cause_unknown: rate", "19.8 of 30.0 buffers a second"),
    ],
)
def test_messages(found, run, key, says):
    assert says in found[run][key][1]


def test_busy_is_the_figure_in_utilization(found, ask):
    busy = {(run, name): mean for run, name, mean in ask("SELECT run, name, mean FROM utilization")}
    stated = [
        (run, key.partition(": ")[2], said[1])
        for run, findings in found.items()
        for key, (_, message) in findings.items()
        if (said := re.search(r"is busy (\d+%)", message))
    ]
    assert len(stated) > 30
    assert stated == [(run, name, f"{busy[run, name]:.0%}") for run, name, _ in stated]


def test_the_query_of_each_rule_gives_rows(ask):
    queries = ask("SELECT code, min(query), count(message) = count(*) FROM findings GROUP BY code")
    assert len(queries) >= 8
    assert all(has_message and ask(query) for _, query, has_message in queries)


def test_a_branch_that_hangs_half_way(lab):
    lines = recording("three-healthy.log", "latency").splitlines(keepends=True)
    half = len(lines) // 2
    later = [line for line in lines[half:] if not re.search(r"\)(q_infer|infer|results),", line)]
    lab.write({"gst.log": "".join(lines[:half] + later)}).ingest()
    found = lab.column("SELECT code || ': ' || subject FROM findings WHERE severity = 'warning'")
    assert found == ["branch_stopped: results"]
    rates = dict(lab.rows("SELECT name, per_second FROM throughput WHERE name LIKE '%.sink'"))
    assert rates == pytest.approx(
        {"display.sink": 30, "file.sink": 30, "results.sink": 15}, rel=0.06
    )
