"""GStreamer's debug log. Figures for recordings come from a regex scan and from gst-stats-1.0."""

from itertools import islice

import pytest

from benchmarks import generate
from tests.support import DATA

LOGS = DATA / "gstreamer"


def line(seconds, record, pid=7):
    clock = generate.clock(seconds * 1e9)
    return f"{clock} {pid:5} 0x55d0 TRACE             GST_TRACER :0:: {record};\n"


def proctime(seconds, ms, name="infer", pid=7):
    fields = f"element=(string){name}, time=(string){generate.clock(ms * 1e6)}"
    return line(seconds, f"proctime, {fields}", pid)


def through(seconds, ms, name="infer", pad="src"):
    fields = f"element-id=(string)0x1, element=(string){name}, src=(string){pad}"
    return line(
        seconds,
        f"element-latency, {fields}, time=(guint64){ms * 10**6}, ts=(guint64){seconds * 10**9}",
    )


def ingest(lab, *lines):
    return lab.write({"gst.log": "".join(lines)}).ingest()


def test_colour_other_output_and_a_comma_in_a_name(lab):
    lab.ingest(LOGS / "shark-colour.log")
    assert lab.rows("SELECT layer, total_ms FROM top_layers(2)") == [
        ("infer-0", pytest.approx(906.929149)),
        ("pre proc, v2", pytest.approx(6.136946)),
    ]
    assert lab.value("SELECT count(*) FROM samples WHERE metric = 'time'") == 300
    assert lab.rows("SELECT * FROM problems") == []


def test_core_tracers(lab):
    lab.ingest(LOGS / "core.log")
    assert lab.rows("SELECT layer, op_type, total_ms FROM layer_time") == [
        ("infer", "GstIdentity", pytest.approx(96.75037))
    ]
    assert lab.rows("SELECT name, n, max_ms FROM latency") == [
        ("mic -> out", 10, pytest.approx(11.628017))
    ]
    sizes = "SELECT name, total FROM measures WHERE metric = 'buffer_size' ORDER BY 1"
    assert lab.rows(sizes) == [("infer.src", 20480), ("mic.src", 20480), ("q-in.src", 20480)]
    assert lab.rows("SELECT code, count FROM problems") == [("ignored", 7 + 101 + 90 + 78)]


def test_cpu_time_is_cumulative_so_its_change_is_taken(lab):
    def used(seconds, cpu_ms):
        loads = "average-cpuload=(uint)1, current-cpuload=(uint)900"
        fields = f"ts=(guint64){seconds * 10**9}, {loads}, time=(guint64){cpu_ms * 10**6}"
        return line(seconds, f"thread-rusage, thread-id=(guint64)42, {fields}")

    ingest(lab, used(1, 700), used(2, 710), used(5, 1700))
    assert lab.rows("SELECT kind, name, mean FROM utilization") == [("thread", "42", 0.25)]


def test_decimal_commas(lab):
    lab.ingest(LOGS / "decimal-comma.log")
    assert lab.rows("SELECT name, mean, peak FROM utilization ORDER BY 1") == [
        ("0", pytest.approx(0.62068936), 0.95),
        ("1", pytest.approx(0.44446735), 1.0),
    ]


def test_android(lab):
    lab.ingest(LOGS / "android.log")
    assert lab.rows("SELECT layer, total_ms FROM layer_time ORDER BY rank") == [
        ("tensorfilter0", pytest.approx(464.306116)),
        ("tensortransform0", pytest.approx(6.425164)),
    ]


def test_logcat_pids_part_processes(lab):
    record = (
        "0:00:01.000000000 0x7a0f :0: proctime, element=(string)a, time=(string)0:00:00.00{}000000;"
    )
    prefix = "03-04 05:06:07.123  {}  1250 V GStreamer+GST_TRACER: "
    ingest(lab, *(f"{prefix.format(pid)}{record.format(pid % 10)}\n" for pid in (1232, 1233, 1232)))
    assert lab.column("SELECT total_ms FROM layer_time ORDER BY run") == [4, 3]


def test_text_and_ctf_of_one_run_agree(lab):
    generate.write_ctf(lab.logs / "ctf", 1000)
    ingest(lab, *islice(generate.shark_lines(1), 1000))
    assert lab.value("SELECT count(DISTINCT source) FROM runs") == 2
    twins = lab.column(  # only the text has threads, from which a sink's time is inferred
        "SELECT count(*) FROM measures WHERE (kind, metric) <> ('sink', 'time') "
        "GROUP BY kind, name, metric, n, max"
    )
    assert len(twins) > 60
    assert set(twins) == {2}


def test_each_process_is_a_run(lab):
    ingest(lab, proctime(1, 10, pid=5), proctime(9, 3, pid=6), proctime(2, 10, pid=5))
    assert lab.rows("SELECT run, total_ms FROM layer_time ORDER BY 1") == [
        ("gst.log#1", 20),
        ("gst.log#2", 3),
    ]


def test_a_clock_that_starts_again_begins_another_run(lab):
    """In a container, every run has the same pid."""
    ingest(lab, proctime(1, 1), proctime(9, 1), proctime(8.99, 1), proctime(1, 5), proctime(3, 5))
    assert lab.column("SELECT duration_ms FROM runs ORDER BY part") == [8000, 2000]
    assert lab.rows("SELECT code, line FROM problems") == [("mixed_runs", 4)]


def test_mixed_clocks_without_pids_are_refused(lab):
    assert not ingest(lab, *[proctime(1, 1), proctime(60, 1)] * 1100).ok
    assert lab.warnings() == ["ambiguous"]


def test_hours_past_ten_are_not_taken_for_a_prefix(lab):
    ingest(lab, proctime(36_000, 2), proctime(360_000, 3))
    assert lab.column("SELECT time_ms FROM samples ORDER BY 1") == [36_000_000, 360_000_000]


def test_progress_text_before_a_record(lab):
    ingest(lab, "0:00:00.1 / 0:00:03.0 (4.5 %)\r", proctime(1, 2), "Loading... ", proctime(2, 3))
    assert lab.value("SELECT total_ms FROM layer_time") == 5
    assert lab.warnings() == []


def test_proctime_is_ranked_and_element_latency_kept_beside_it(lab):
    ingest(lab, proctime(1, 10), through(1, 11))
    assert lab.value("SELECT total_ms FROM layer_time") == 10
    assert lab.value("SELECT mean FROM measures WHERE metric = 'element_latency'") == 11


def test_a_tee_counts_once_and_never_what_its_branches_do(lab):
    branches = through(1, 2, "split", "src_0"), through(1, 5, "split", "src_1")
    ingest(lab, *branches, *(through(1, 9, queue) for queue in ("queue0", "queue1")))
    assert lab.rows("SELECT layer, total_ms FROM layer_time") == [("split", 2)]


@pytest.mark.parametrize(
    ("name", "ranked"),
    [("queue0", False), ("q2", False), ("q_in", False), ("qtdemux0", True), ("quantize", True)],
)
def test_a_queue_is_guessed_by_its_name(lab, name, ranked):
    ingest(lab, proctime(1, 10, name))
    assert lab.value("SELECT count(*) FROM layer_time") == ranked
    assert lab.value("SELECT count(*) FROM problems WHERE code = 'assumed'") == (not ranked)


def test_latency_as_gstreamer_1_14_writes_it(lab):
    fields = "src=(string)cam_0_src, sink=(string)out_sink, time=(guint64)5000000, ts=(guint64)9"
    ingest(lab, line(1, f"latency, {fields}"))
    assert lab.rows("SELECT name, mean_ms FROM latency") == [("cam_0 -> out", 5)]


def test_two_paths_between_the_same_elements_stay_apart(lab):
    fields = (
        "from_pad=(string)cam_src, to_pad=(string)mix_sink_{0}, time=(string)0:00:0{0}.000000000"
    )
    ingest(lab, *(line(5, f"interlatency, {fields.format(pad)}") for pad in (1, 2)))
    assert lab.rows("SELECT name, mean_ms FROM latency ORDER BY 1") == [
        ("cam.src -> mix.sink_1", 1000),
        ("cam.src -> mix.sink_2", 2000),
    ]


@pytest.mark.parametrize("kept", [3, 30, 70, -6])
def test_a_cut_last_record_is_left_out(lab, kept):
    ingest(lab, through(1, 10), through(2, 10)[:kept])
    assert lab.rows("SELECT status, total_ms FROM runs JOIN layer_time USING (run)") == [
        ("partial", 10)
    ]
    assert lab.rows("SELECT code, line FROM problems") == [("cut_short", 2)]


def test_garbled_records_are_counted(lab):
    good = proctime(1, 10)
    ingest(lab, good, good[:-9] + good, good[40:], good.replace("time=", "tiem="), good)
    assert lab.value("SELECT total_ms FROM layer_time") == 20
    assert lab.rows("SELECT code, line, count FROM problems") == [("bad_lines", 2, 3)]


def test_declarations_alone_make_no_run(lab):
    template = "new format string: proctime, element=(string)%s, time=(string)%s;"
    header = "0:00:00.014372836 30509 0x55ab DEBUG  GST_TRACER gsttracerrecord.c:123:build:"
    assert ingest(lab, f"{header} {template}\n").runs == []
    assert lab.warnings() == []


def test_a_thread_that_woke_only_once_is_not_fully_busy(lab):
    lab.ingest(LOGS / "core.log")
    assert lab.column("SELECT mean FROM utilization WHERE name = '94616789649792'") == [None]


def test_a_file_that_only_quotes_a_record_fails_no_ingest(lab):
    lab.write({"notes.json": f'{{"example": "{proctime(1, 1).strip()}"}}\n'})
    assert ingest(lab, proctime(1, 2)).ok
    assert lab.rows("SELECT path, code FROM problems") == [("notes.json", "bad_lines")]
