"""What ingest does with a log that is, or resembles, one already stored."""

import os
import shutil
from datetime import datetime

from tests.support import DATA, SAMPLES, contents, trace

TOTALS = "SELECT run, total_ms FROM layer_time ORDER BY run"


def test_the_same_again_changes_nothing(lab):
    lab.ingest(SAMPLES, layout="{device}/{build}")
    before = contents(lab)
    result = lab.ingest(SAMPLES, layout="{device}/{build}")
    assert (result.runs, result.ok) == ([], True)
    assert contents(lab) == before


def test_new_labels_are_added_to_the_stored_run(lab):
    lab.write({"a.log": trace(1)}).ingest(labels={"device": "d"})
    lab.ingest(labels={"build": "7"})
    assert lab.rows("SELECT run, device, build FROM runs") == [("a.log", "d", "7")]


def test_a_copy_is_not_a_repeat(lab):
    lab.write({"a.log": trace(1), "b.log": trace(1)}).ingest()
    assert lab.column("SELECT run FROM runs") == ["a.log"]
    assert lab.rows("SELECT path, code FROM problems") == [("b.log", "duplicate")]


def test_equal_timings_under_other_labels_are_stored_with_a_warning(lab):
    lab.write({"build=1/a.log": trace(1), "build=2/a.log": trace(1)}).ingest()
    assert lab.column("SELECT build FROM runs ORDER BY 1") == ["1", "2"]
    assert "logpipe label" in lab.value("SELECT message FROM problems WHERE code = 'same_timings'")


def test_equal_arena_dumps_of_two_builds_both_count(lab):
    dump = (DATA / "tflite/logcat_dumps.txt").read_bytes()
    lab.write({"build=1/a.log": dump, "build=2/a.log": dump}).ingest()
    assert lab.value("SELECT count(DISTINCT build) FROM arenas JOIN runs USING (run)") == 2
    assert "same_timings" not in lab.warnings()


def test_a_log_that_grew_replaces_its_run_and_keeps_its_labels(lab):
    lab.write({"a.log": trace(1)}).ingest(labels={"device": "d"})
    lab.cli("label", "--where", "run=a.log", "note=kept")
    lab.write({"a.log": trace(1, 2)}).ingest()
    assert lab.rows(TOTALS) == [("a.log", 3)]
    assert lab.value("SELECT labels FROM runs") == {"device": "d", "note": "kept"}
    assert lab.value("SELECT count(*) FROM samples") == 2


def test_the_shorter_bytes_still_count_as_stored(lab):
    lab.write({"a.log": trace(1)}).ingest()
    lab.write({"a.log": trace(1, 2)}).ingest()
    lab.write({"a.log": trace(1)}).ingest(force=True)
    assert lab.rows(TOTALS) == [("a.log", 3)]


def test_a_recording_that_gains_a_file_is_replaced(lab):
    memory, time = sorted((SAMPLES / "board-c/409/model=cnn").glob("*_trace_*"))
    shutil.copy(time, lab.logs)
    lab.ingest()
    shutil.copy(memory, lab.logs)
    lab.ingest()
    assert lab.rows("SELECT run, kind FROM runs JOIN memory USING (run)") == [(time.name, "rss")]


def test_a_log_overwritten_by_the_next_build_never_erases_the_last(lab):
    lab.write({"a.log": trace(1)}).ingest()
    lab.write({"a.log": trace(5)}).ingest()
    assert lab.rows(TOTALS) == [("a.log", 1), ("a.log~2", 5)]


def test_a_longer_log_under_another_label_is_another_run(lab):
    lab.write({"a.log": trace(1)}).ingest(labels={"build": "1"})
    lab.write({"a.log": trace(1, 2)}).ingest(labels={"build": "2"})
    assert lab.rows(TOTALS) == [("a.log", 1), ("a.log~2", 3)]


def test_reading_again_replaces(lab):
    lab.write({"a.log": trace(1)}).ingest(labels={"device": "d"})
    before = contents(lab)
    assert [run["replaced"] for run in lab.ingest(force=True).runs] == [True]
    assert contents(lab) == before


def test_empty_files_are_never_copies_of_each_other(lab):
    lab.write({"a/time_trace_1.log": "", "b/time_trace_1.log": ""}).ingest()
    assert lab.column("SELECT status FROM runs") == ["partial", "partial"]


def test_a_mended_file_loses_its_problem(lab):
    lab.write({"a.log.gz": b"\x1f\x8b\x08broken", "b.log": trace(1)}).ingest()
    assert lab.warnings() == ["damaged"]
    lab.write({"a.log.gz": trace(2)}).ingest()
    assert lab.warnings() == []


def test_a_dry_run_stores_nothing(lab):
    result = lab.write({"build=3/a.log": trace(1)}).ingest(dry_run=True)
    assert [run["labels"] for run in result.runs] == [{"build": "3"}]
    assert list(lab.home.iterdir()) == [lab.logs]


def test_a_pool_gives_the_rows_of_one_process(lab, night):
    lab.ingest(night[0], jobs=2)
    assert contents(lab) == night[1]


def test_a_files_own_time_is_stored_unless_it_is_absurd(lab):
    lab.write({"a.log": trace(1), "b.log": trace(2), "c.log": trace(3)})
    for name, time in {"a.log": 1_700_000_000, "b.log": 1, "c.log": 1 << 32}.items():
        os.utime(lab.logs / name, (time, time))
    packed = shutil.make_archive(str(lab.home / "night"), "gztar", lab.logs)
    lab.ingest(packed)
    assert lab.column("SELECT modified_at FROM _logpipe.recordings ORDER BY path") == [
        datetime(2023, 11, 14, 22, 13, 20),
        None,
        None,
    ]
