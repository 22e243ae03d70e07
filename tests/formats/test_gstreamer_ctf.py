"""GstShark CTF. Figures for recordings were decoded with babeltrace2 from patched copies."""

import struct
from datetime import datetime

import pytest

from benchmarks.generate import RECORDED, UNSET, ctf_event, ctf_header
from tests.support import DATA

MS = 10**6
METADATA = (RECORDED / "metadata").read_text()
PREAMBLE = METADATA[:1626]
U64 = "integer { size = 64; align = 8; signed = 0; encoding = none; base = 10; }"


def trace(lab, *events, metadata=METADATA):
    stream = b"".join(each if isinstance(each, bytes) else ctf_event(*each) for each in events)
    return lab.write({"t/datastream": ctf_header() + stream, "t/metadata": metadata}).ingest()


def proctime(at_ms, took_ms, name="infer"):
    return at_ms * MS, "proctime", (name,), (took_ms * MS,)


def block(name, event_id, fields):
    head = f"name = {name}; id = {event_id}; stream_id = 0;"
    return f"event {{ {head} fields := struct {{{fields}}}; }};\n"


def test_all_eight_kinds_of_event(lab):
    lab.ingest(RECORDED)
    assert lab.rows("SELECT source, status, duration_ms FROM runs") == [
        ("gstshark-ctf", "ok", pytest.approx(4548.846 - 12.679))
    ]
    assert lab.rows("SELECT layer, mean_ms, total_ms FROM top_layers(2)") == [
        ("infer_0", pytest.approx(48.091678), pytest.approx(4328.250987)),
        ("nms-2", pytest.approx(2.130213), pytest.approx(191.719176)),
    ]
    assert lab.rows("SELECT name, n, max_ms FROM latency ORDER BY name") == [
        ("cam-0 -> display", 90, pytest.approx(51.32813)),
        ("cam-0 -> results", 90, pytest.approx(505.050591)),
    ]
    assert lab.rows("SELECT mean, peak FROM utilization WHERE name = 'infer queue'") == [
        (pytest.approx(496 / 90 / 8), 1.0)
    ]
    assert lab.value("SELECT mean FROM utilization WHERE name = 'infer_0'") == pytest.approx(
        0.954, 0.001
    )
    assert lab.warnings() == []


def test_a_queue_is_stored_but_never_ranked(lab):
    lab.ingest(RECORDED)
    queue = "name = 'infer queue' AND metric = 'time'"
    assert lab.rows(f"SELECT kind, mean FROM measures WHERE {queue}") == [
        ("queue", pytest.approx(56.13736))
    ]
    assert lab.column("SELECT layer FROM layer_time WHERE layer IN ('infer queue', 'q_view')") == []


def test_every_spelling_of_a_pad_becomes_one_name(lab):
    lab.ingest(RECORDED)
    assert lab.column("SELECT metric FROM measures WHERE name = 'pre-proc.src' ORDER BY 1") == [
        *("bitrate", "buffer_size", "interval", "pts", "throughput")
    ]
    assert lab.column("SELECT name FROM measures WHERE name LIKE 'pre\\_%' ESCAPE '\\'") == []


def test_the_clock_wraps(lab):
    lab.ingest(DATA / "gstreamer/ctf-wrap")
    assert lab.value("SELECT duration_ms FROM runs") == pytest.approx(4295957.484 - 4293975.891)
    assert lab.value("SELECT max(time_ms) FROM samples") == pytest.approx(4295957.484)
    assert lab.warnings() == []


def test_a_leap_of_the_clock_is_warned_of(lab):
    trace(lab, proctime(5000, 1), proctime(4000, 1))
    assert lab.warnings() == ["bad_values"]


def test_a_killed_run_is_recovered(lab):
    lab.ingest(DATA / "gstreamer/ctf-killed")
    assert lab.column("SELECT status FROM runs") == ["partial"]
    assert lab.rows("SELECT layer, total_ms FROM top_layers(1)") == [
        ("infer", pytest.approx(750.767496))
    ]
    cores = "SELECT name, mean FROM utilization WHERE kind = 'cpu' ORDER BY 1"
    assert lab.rows(cores) == [("0", 1.0), ("1", pytest.approx(0.67))]
    assert lab.column("SELECT path FROM problems ORDER BY 1") == ["datastream", "metadata"]


@pytest.mark.parametrize("cores", [1, 2, 8, 96])
def test_the_number_of_cores_is_found_without_metadata(lab, cores):
    def load(at_ms):
        return struct.pack(f"<HI{cores}f", 1, at_ms * 1000, *[37.5] * cores)

    events = [each for s in (1000, 2000, 3000) for each in (load(s), proctime(s + 9, 4))]
    trace(lab, *events, metadata="")
    assert lab.column("SELECT mean FROM utilization WHERE kind = 'cpu'") == [0.375] * cores
    assert lab.value("SELECT total_ms FROM layer_time") == 12


def test_impossible_loads_are_left_out(lab):
    loads = [(10, 10), (-20000, 40), (float("nan"), 60)]
    trace(lab, *((s * 10**9, "cpuusage", (), load) for s, load in enumerate(loads)))
    assert lab.rows("SELECT name, mean FROM utilization ORDER BY 1") == [("0", None), ("1", 0.5)]
    assert lab.rows("SELECT code, count FROM problems") == [("bad_values", 2)]


def test_counts_are_divided_by_their_window_and_the_first_is_dropped(lab):
    reports = [(1700, 34), (3700, 40), (5700, 44)]
    trace(lab, *((at * MS, "framerate", ("cam_src",), (count,)) for at, count in reports))
    assert lab.rows("SELECT name, per_second FROM throughput") == [("cam.src", 21)]
    assert lab.rows("SELECT time_ms, value FROM samples") == [(3700, 20), (5700, 22)]


def test_overlapping_times_are_busy_once(lab):
    """One input gave three outputs, each timed from that input."""
    trace(
        lab, proctime(0, 0), proctime(60, 10), proctime(70, 20), proctime(80, 30), proctime(100, 0)
    )
    assert lab.value("SELECT mean FROM utilization") == pytest.approx(0.3)


def test_a_queue_is_as_full_as_its_nearest_limit(lab):
    trace(
        lab,
        (MS, "queuelevel", ("timed",), (0, 0, 27, 200, 900 * MS, 1000 * MS)),
        (MS, "queuelevel", ("endless",), (5, 0, 5, 0, 5, 0)),
    )
    assert lab.rows("SELECT name, peak FROM utilization ORDER BY 1") == [
        ("endless", None),
        ("timed", 0.9),
    ]


def test_unset_stream_times_are_no_samples_and_no_problem(lab):
    trace(lab, (MS, "buffer", ("cam:src",), (UNSET, UNSET, UNSET, UNSET, UNSET, 64, 0, 1)))
    assert lab.rows("SELECT metric, value FROM samples") == [("buffer_size", 64)]
    assert lab.warnings() == []


def test_a_negative_time_that_wrapped_is_counted(lab):
    trace(lab, proctime(1, 1), (2 * MS, "proctime", ("infer",), (2**64 - 5000,)))
    assert lab.value("SELECT total_ms FROM layer_time") == 1
    assert lab.rows("SELECT code, count FROM problems") == [("bad_values", 1)]


def test_nothing_after_an_unknown_id_is_trusted(lab):
    trace(lab, proctime(1, 1), proctime(5, 2), proctime(9, 4), b"\x63\0", proctime(20, 8))
    assert lab.value("SELECT total_ms FROM layer_time") == 3
    assert "the last 42 bytes" in lab.value("SELECT message FROM problems")
    assert lab.value("SELECT status FROM runs") == "partial"


def test_gstshark_0_5_3_calls_it_proc_time(lab):
    lab.ingest(DATA / "gstreamer/ctf-0.5.3")
    assert lab.rows("SELECT layer, total_ms FROM top_layers(1)") == [
        ("identity1", pytest.approx(752.2912))
    ]
    assert lab.column("SELECT DISTINCT code FROM problems") == ["assumed"]


def test_older_layouts_follow_the_metadata(lab):
    u32 = U64.replace("64", "32")
    metadata = (
        PREAMBLE
        + block("framerate", 4, f"{U64} a_src; {U64} b_src;")
        + block(
            "queuelevel", 6, f"string queue; {u32} size_bytes; {u32} size_buffers; {U64} size_time;"
        )
        + block("other", 9, f"{U64} n; string text;")
    )
    trace(
        lab,
        struct.pack("<HIQQ", 4, 1_000_000, 1, 1),
        struct.pack("<HI2sIIQ", 6, 1_500_000, b"q", 100, 3, 0),
        struct.pack("<HIQ3s", 9, 1_600_000, 5, b"hi"),
        struct.pack("<HIQQ", 4, 2_000_000, 30, 15),
        metadata=metadata,
    )
    assert lab.rows("SELECT name, per_second FROM throughput ORDER BY 1") == [
        ("a.src", 30),
        ("b.src", 15),
    ]
    assert lab.rows("SELECT name, mean FROM utilization") == [("q", None)]
    assert lab.value("SELECT max FROM measures WHERE metric = 'level'") == 3
    assert lab.rows("SELECT code, count FROM problems") == [("ignored", 1)]


@pytest.mark.parametrize(
    ("blocks", "code"),
    [
        (block("proctime", 2, "string element; string time;"), "damaged"),
        (block("framerate", 4, f"{U64} a;") + block("bitrate", 4, f"{U64} a;"), "ambiguous"),
    ],
)
def test_layouts_that_do_not_fit_are_refused(lab, blocks, code):
    assert not trace(lab, proctime(1, 1), metadata=PREAMBLE + blocks).ok
    assert lab.warnings() == [code]


def test_a_pair_without_events_makes_no_run(lab):
    assert trace(lab, metadata=PREAMBLE).runs == []
    assert lab.rows("SELECT severity, code FROM problems") == [("info", "skipped")]


def test_an_empty_pair_is_a_killed_run(lab):
    lab.write({"t/datastream": "", "t/metadata": ""}).ingest()
    assert lab.rows("SELECT run, status, duration_ms FROM runs") == [("t", "partial", None)]
    assert lab.warnings() == ["empty_trace"]


def test_a_renamed_stream_is_read_alone(lab):
    lab.write({"t.bin": ctf_header() + ctf_event(*proctime(9, 4))}).ingest()
    assert lab.value("SELECT total_ms FROM layer_time") == 4
    assert lab.warnings() == ["missing_file"]


def test_the_default_folder_name_gives_the_time(lab):
    name = "gstshark_2026-03-04_05_06_07"
    lab.write({f"{name}/datastream": ctf_header() + ctf_event(*proctime(9, 4))})
    lab.ingest(lab.logs / name)
    assert lab.value("SELECT recorded_at FROM runs") == datetime(2026, 3, 4, 5, 6, 7)
