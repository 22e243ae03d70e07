import sqlite3
from contextlib import closing
from datetime import datetime

import pytest

from tests.support import DATA

HERE = DATA / "tfprofiler"
HEADER = (
    "Model type,Input size,Type,Device,Threads,XNNPACK,FPS,Max memory,Min memory,"
    "Model Init time (ms),Mean time (ms),Std time (ms),99th Percentile,Min time,Max time,"
    "Total runs,Warmup runs,Exception\n"
)
ROW = "yolov4,416x416,Floating,CPU,2,true,12.5,2000000,1000000,30,65.25,7.5,101.5,54,112,936,10,\n"
FIGURES = """
    SELECT mean_ms, p99_ms, min_ms, max_ms, init_ms, per_second, peak_bytes
    FROM runs LEFT JOIN latency USING (run) LEFT JOIN throughput USING (run)
    LEFT JOIN memory USING (run) ORDER BY path, part"""
ROW_FIGURES = (65.25, 101.5, 54, 112, 30, 12.5, 2_000_000)
NAME = "tfprofiler-database"
DATABASE = (HERE / NAME).read_bytes()
WAL = (HERE / f"{NAME}-wal").read_bytes()


def test_a_row_is_a_run(lab):
    lab.write({"a.csv": HEADER + ROW}).ingest()
    assert lab.rows(FIGURES) == [ROW_FIGURES]
    assert lab.value("SELECT labels FROM runs") == {
        "model": "yolov4",
        "delegate": "cpu",
        "threads": "2",
        "xnnpack": "true",
        "input_size": "416x416",
        "precision": "floating",
    }
    assert lab.value("SELECT n FROM latency") is None  # the file does not say how many were timed
    assert lab.warnings() == []


def test_failed_rows_have_no_timings_and_keep_their_reason(lab):
    lab.ingest(HERE / "failures.csv")
    assert lab.column("SELECT status FROM runs ORDER BY part") == ["ok"] * 2 + ["failed"] * 3
    assert lab.column("SELECT mean_ms FROM latency ORDER BY 1") == pytest.approx(
        [45.006466, 53.446121]
    )
    assert lab.value("SELECT count(*) FROM measures JOIN runs USING (run) WHERE part > 2") == 0
    assert lab.column("SELECT line FROM problems ORDER BY 1") == [4, 11, 14]
    assert '"libOpenCL.so" not found' in lab.value("SELECT message FROM problems WHERE line = 4")


def test_a_failed_row_that_lost_its_message_is_still_failed(lab):
    failed = "yolov4,416x416,Floating,GPU,4,true,0.0,-1,-1,143,0.0,0.0,0.0,-1,-1,0,10,"
    lab.write({"a.csv": HEADER + failed}).ingest()
    assert lab.value("SELECT status FROM runs") == "failed"
    assert lab.rows("FROM measures") == []


def test_markers_of_what_was_not_measured_become_null(lab):
    lab.ingest(HERE / "camera.csv", HERE / "single_photo.csv")
    assert lab.rows(FIGURES) == [
        (pytest.approx(17.404), 26, None, 40, 12, 26.32, 109088768),
        (None, None, None, None, 5, None, None),
        (pytest.approx(9.241935), 15, None, 23, 655, 35.71, 170676224),
        (None, None, None, None, 8, None, None),
        (None, None, None, None, 412, None, None),
    ]
    assert lab.warnings() == ["not_measured"]


def test_joined_exports_of_unnamed_models_are_not_repeats(lab):
    lab.ingest(HERE / "all_reports.csv")
    assert lab.rows(
        "SELECT model, labels['report'], labels['input_size'], min_ms "
        "FROM runs JOIN latency USING (run) WHERE part IN (1, 4, 7, 9) ORDER BY part"
    ) == [
        ("custom_tflite", "1", "224x224", 51),
        ("custom_tflite", "2", "224x224", 91),
        ("text_classify", None, None, 0),
        ("yolov4", None, "416", 1242),
    ]


def test_a_spreadsheet_changes_nothing(lab):
    german = (HEADER + ROW).replace(",", ";").replace(".", ",").replace("2000000", "2.000.000")
    backwards = "".join(",".join(row.split(",")[::-1]) + "\n" for row in (HEADER + ROW).split("\n"))
    lab.write(
        {
            "german.csv": "Monday;;\n;;\n" + german.upper(),
            "tabs.txt": (HEADER + ROW).replace(",", "\t"),
            "backwards.csv": backwards,
            "no line end.csv": HEADER + ROW.rstrip(),
        }
    ).ingest()
    assert lab.rows(FIGURES) == [ROW_FIGURES] * 4
    assert lab.value("SELECT count(DISTINCT labels) FROM runs") == 1
    assert lab.warnings() == []


@pytest.mark.parametrize(
    ("row", "code"),
    [
        (ROW[:60], "cut_short"),
        (HEADER[:130], "empty_trace"),
        (ROW.replace("65.25,", ""), "bad_values"),
        (ROW.replace("65.25,7.5,", ""), "bad_lines"),
        (ROW.replace(".", ","), "bad_lines"),
        (ROW.replace("65.25", "6525"), "bad_values"),
        (ROW.replace("65.25", "#DIV/0!"), "bad_values"),
        (ROW.replace("65.25,7.5,101.5,54,112", "0.0,0.0,0.0,0,0"), "not_measured"),
    ],
)
def test_a_damaged_row_gives_a_warning_and_no_time(lab, row, code):
    lab.write({"a.csv": HEADER + ROW + row}).ingest()
    assert lab.column("SELECT mean_ms FROM latency WHERE mean_ms IS NOT NULL") == [65.25]
    assert (code, 3) in lab.rows("SELECT code, line FROM problems")


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        (HEADER + ROW.replace("65.25", '"65,25"'), "ambiguous", "'65,25'"),
        (HEADER.replace("Device,", "") + ROW.replace("CPU,", ""), "damaged", "without Device"),
        (HEADER, "empty_trace", "no row"),
    ],
)
def test_a_report_that_cannot_be_read_says_why(lab, text, code, words):
    [problem] = lab.write({"a.csv": text}).ingest().problems
    assert problem["code"] == code
    assert words in problem["message"]


def altered(lab, script, name=NAME):
    """Put the database, without its log, in the lab, and run some SQL on it."""
    lab.write({name: DATABASE})
    with closing(sqlite3.connect(lab.logs / name)) as database:
        database.executescript(f"PRAGMA journal_mode = DELETE; {script}")
    return lab


def test_the_database_is_read_with_its_log_and_left_as_it_was(lab):
    lab.write({"phone.db": DATABASE, "phone.db-wal": WAL}).ingest(lab.logs / "phone.db")
    assert {path.name: path.read_bytes() for path in lab.logs.iterdir()} == {
        "phone.db": DATABASE,
        "phone.db-wal": WAL,
    }
    assert lab.rows(
        "SELECT model, labels['delegate'], labels['batch'], labels['report'], status, max_ms "
        "FROM runs LEFT JOIN latency USING (run) WHERE part IN (5, 6, 7, 8, 14) ORDER BY part"
    ) == [
        ("mobilenetv1", "gpu", "1", None, "ok", 56),
        ("mobilenetv1", "nnapi", "1", None, "ok", 203),
        ("mobilenetv1", "hexagon", "1", None, "failed", None),
        (None, "cpu", "1", "2", "ok", 40),  # its model was deleted
        ("shelf_scan_v2", "nnapi", "4", None, "ok", 267),
    ]
    assert lab.value("SELECT min(recorded_at) FROM runs") == datetime(2021, 12, 7, 10, 4, 2, 118000)
    assert lab.warnings() == ["run_failed"]


@pytest.mark.parametrize(
    ("log", "code"),
    [
        (None, "missing_file"),
        (WAL[:5000], "cut_short"),
        (WAL[:200] + b"spoilt" + WAL[206:], "cut_short"),
    ],
    ids=["absent", "cut", "spoilt"],
)
def test_reports_lost_with_the_log_are_not_lost_in_silence(lab, log, code):
    lab.write({NAME: DATABASE} | ({f"{NAME}-wal": log} if log else {})).ingest()
    assert lab.value("SELECT count(*) FROM runs") == 11
    assert lab.warnings() == [code, "run_failed"]


def test_the_first_layout_is_read(lab):
    altered(
        lab,
        "ALTER TABLE models RENAME model_format TO quantized;"
        "ALTER TABLE delegate_reports DROP imageBatchCount;",
    ).ingest()
    first = "SELECT labels['precision'], labels['batch'] FROM runs WHERE part = 1"
    assert lab.rows(first) == [("quantized", None)]


def test_a_value_of_the_wrong_type_is_left_out(lab):
    altered(lab, "UPDATE delegate_reports SET fps = 'fast', threads = x'00'")
    lab.ingest()
    assert lab.rows("FROM throughput") == []
    assert "bad_values" in lab.warnings()


def test_another_apps_database_is_skipped(lab):
    with closing(sqlite3.connect(lab.logs / "notes.db")) as database:
        database.execute("CREATE TABLE models (title)")
    assert [problem["code"] for problem in lab.ingest().problems] == ["skipped"]


@pytest.mark.parametrize("size", [100, 5000, 20000])
def test_a_cut_database_is_refused(lab, size):
    [problem] = lab.write({NAME: DATABASE[:size]}).ingest().problems
    assert problem["code"] == "damaged"


def test_an_endless_view_is_never_run(lab):
    [problem] = (
        altered(
            lab,
            "ALTER TABLE delegate_reports RENAME TO old; CREATE VIEW delegate_reports AS "
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
            "SELECT old.* FROM n, old WHERE i < 0",
        )
        .ingest()
        .problems
    )
    assert "no table delegate_reports" in problem["message"]


def test_a_trigger_never_fires(lab):
    altered(
        lab,
        "CREATE TRIGGER endless AFTER UPDATE ON models BEGIN "
        "SELECT count(*) FROM (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) "
        "SELECT i FROM n); END",
    ).ingest()
    assert lab.value("SELECT count(*) FROM runs") == 11


def test_reports_that_a_database_fetched_again_repeats_are_stored_once(lab):
    lab.write({f"1/{NAME}": DATABASE}).ingest()
    altered(lab, "UPDATE model_reports SET created_at = 5 WHERE id_model_report = 1", f"2/{NAME}")
    lab.ingest()
    # Of the 11 rows, the first report's 7 are now of another moment.
    assert lab.value("SELECT count(*) FROM runs") == 11 + 7
    assert "repeats 4 runs" in lab.value(
        "SELECT message FROM problems WHERE code = 'repeated_runs'"
    )


def test_a_database_that_only_gained_its_log_repeats_nothing(lab):
    lab.write({NAME: DATABASE}).ingest()
    lab.write({f"{NAME}-wal": WAL}).ingest()
    assert lab.value("SELECT count(*) FROM runs") == 14
    assert lab.warnings() == ["run_failed"]
