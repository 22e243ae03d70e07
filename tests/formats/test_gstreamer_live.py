"""NNShark's live log. Figures for recordings come from replaying the lines in a separate script."""

from datetime import datetime

import pytest

from benchmarks import generate
from tests.support import DATA

NAMES = "0 infer\n1 infer-sink\n2 infer-src\n3 hold\n4 hold-src\n1798177931.500\n"


def ingest(lab, log, names=NAMES, **others):
    files = {"log": log, "log_metadata": names, **others}
    return lab.write({f"t/{name}": text for name, text in files.items()}).ingest()


@pytest.fixture
def backlog(lab):
    lab.ingest(DATA / "gstreamer/live-backlog")
    return lab


def test_differences_add_up_and_give_no_total(backlog):
    assert backlog.rows("SELECT layer, mean_ms, total_ms FROM layer_time ORDER BY rank") == [
        ("det", pytest.approx(45.091153), None),
        ("det-8", pytest.approx(1.207833), None),
        ("capsfilter0", pytest.approx(0.023144943), None),
        ("7", pytest.approx(0.013479415), None),
    ]
    assert backlog.warnings() == []


def test_levels_are_absolute(backlog):
    level = "SELECT name, n, max FROM measures WHERE metric = 'level'"
    assert backlog.rows(level) == [("in queue 1", 20, 12)]


def test_start_milliseconds_are_not_a_fraction(backlog):
    assert backlog.value("SELECT recorded_at FROM runs") == datetime(
        2026, 12, 25, 5, 52, 11, 77_000
    )
    times = (
        "SELECT count(*), min(time_ms), max(time_ms) FROM samples WHERE metric = 'buffer_offset'"
    )
    assert backlog.rows(f"{times} AND name = 'cam-0.src'") == [
        (90, pytest.approx(-48.472), pytest.approx(3486.035))
    ]


def test_utilization(backlog):
    rows = dict(backlog.rows("SELECT kind || ' ' || name, mean FROM utilization"))
    assert rows["cpu 0"] == pytest.approx(0.803)
    assert rows["cpu 1"] == pytest.approx(0.9155)
    assert rows["element det"] == pytest.approx(45.091153 * 90 / (4135.170 + 48.472))
    assert "estimate" in backlog.value("SELECT basis FROM utilization WHERE name = 'det'")


def test_a_dirty_baseline_is_left_out(lab):
    lab.ingest(DATA / "gstreamer/live-dirty")
    assert lab.rows("SELECT layer, mean_ms FROM layer_time") == [
        ("identity0", pytest.approx(5.107325))
    ]
    assert lab.warnings() == ["dirty_baseline"]


def test_a_late_dirty_baseline_may_offset_the_series(lab):
    ingest(lab, "t\nt\n0 -94000000000000 . .\nt\n0 2000000 . .\n")
    assert "whole series is off" in lab.value("SELECT message FROM problems")


def test_a_level_counts_for_as_long_as_it_lasted(lab):
    ingest(lab, "t\n3 . . 4\nt\n3 . 4 .\n" + "t\n" * 8)
    assert lab.rows("SELECT kind, name, mean, peak FROM utilization") == [("queue", "hold", 0.9, 1)]


def test_the_cpu_placeholder_and_the_since_boot_sample_are_left_out(lab):
    ingest(lab, "t\nc 0 0 \nt\nc 640 700 \nt\nc 100 0 \nt\nc 300 -5 \n")
    assert lab.rows("SELECT name, mean FROM utilization ORDER BY 1") == [("0", 0.2), ("1", 0)]
    assert lab.warnings() == ["bad_values"]


def test_buffers_are_counted_as_the_sampled_rate_stays_up_in_a_stall(lab):
    rows = "0.000000 0\n0.100000 1\n2.000000 2\n"
    ingest(lab, "t\np 1 1000\np 2 1000\n", **{"buffer-infer-src": rows})
    assert lab.rows("SELECT name, per_second FROM throughput ORDER BY 1") == [
        ("infer.sink", 10),
        ("infer.src", 1),
    ]


def test_a_cut_last_line_gives_no_number(lab):
    ingest(lab, "t\np 1 3000\nt\np 1 12")
    assert lab.rows("SELECT status, per_second FROM runs, throughput") == [("partial", 30)]


def test_a_sum_below_zero_shows_a_lost_line(lab):
    ingest(lab, "t\n0 1000 . .\nt\n0 -5000 . .\n")
    assert lab.rows("SELECT * FROM layer_time") == []
    assert lab.warnings() == ["bad_values", "empty_run"]


def test_an_index_without_a_name_is_counted(lab):
    ingest(lab, "t\n0 1000 . .\n9 5 . .\n")
    assert lab.rows("SELECT code, count FROM problems") == [("bad_values", 1)]


def test_a_reused_folder_without_buffer_files_is_refused(lab):
    assert not ingest(lab, "t\n0 1000 . .\nt\n0 1000 . .\n", NAMES * 2).ok
    assert lab.rows("SELECT code, path, line FROM problems") == [("ambiguous", "t/log_metadata", 7)]


def test_an_empty_ctf_pair_shows_the_kill(lab):
    ingest(lab, "t\n0 1000 . .\n", datastream="", metadata="")
    assert lab.rows("SELECT source, status FROM runs") == [("nnshark", "partial")]


def test_other_tracers_beside_live_are_a_run_of_their_own(lab):
    generate.write_ctf(lab.logs / "t", 100)
    ingest(lab, "t\n0 1000 . .\n")
    assert lab.rows("SELECT run, source FROM runs ORDER BY 1") == [
        ("t#1", "nnshark"),
        ("t#2", "gstshark-ctf"),
    ]


def test_log_alone_says_what_is_missing(lab):
    assert not lab.write({"log": "t\n0 1000 . .\n"}).ingest().ok
    assert "log_metadata" in lab.value("SELECT message FROM problems")


def test_an_empty_log_is_not_passed_over(lab):
    ingest(lab, "", **{"buffer-infer-src": "0.000000 0\n0.100000 1\n"})
    assert lab.rows("SELECT status, per_second FROM runs, throughput") == [("partial", 10)]
    assert lab.warnings() == ["empty_trace"]
