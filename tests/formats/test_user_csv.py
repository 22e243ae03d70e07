import pytest

from logpipe.formats.user_csv.header import columns_of
from logpipe.model.problems import InputRejected
from tests.formats.in_memory import read_text, series_of
from tests.support import DATA

TIMING = DATA / "csv/timing.csv"
PLAIN = "frame,infer_us,Decode (ms),total_ms\n0,1500,2.5,5.25\n1,1700,3.5,6.75\n"


def read(text, latency="total_ms", name="t.csv"):
    [run] = read_text(name, text, latency=latency)
    return run


def test_the_flag_is_asked_for_and_then_the_stages_are_ranked(lab):
    lab.write({"timing.csv": TIMING.read_bytes(), "people.csv": "name,items\nann,3\n"})
    lab.ingest(lab.logs, DATA / "onnxruntime/cut.json")
    hinted = lab.rows("SELECT path FROM problems WHERE message LIKE '%--latency total_ms%'")
    assert (hinted, lab.column("SELECT source FROM runs")) == ([("timing.csv",)], ["onnxruntime"])
    lab.ingest(latency="total_ms")
    assert lab.rows("SELECT n, round(p50_ms, 2) FROM latency WHERE name = 'total'") == [
        (12, 128.84)
    ]
    assert lab.rows("SELECT layer, round(p50_ms, 2) FROM top_layers(9) WHERE run LIKE '%csv'") == [
        ("search", 84.83),
        ("infer", 29.72),
        ("tokenize", 9.17),
    ]
    first_end = lab.value("SELECT min(time_ms) FROM samples WHERE name = 'total'")
    assert first_end == pytest.approx(1018427.38 + 199.137)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.rstrip(),
        lambda text: "\ufeff" + text.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        lambda text: "Timings, by frame\n\n" + text + ",,,\nAverage,1600,3,6\n",
        lambda text: "".join(
            f"{first}\t{line}\n".replace(",", "\t")
            for first, line in zip(
                ["date", *["2025-01-02 03:04:05"] * 2], text.split("\n"), strict=False
            )
        ),
    ],
    ids=["no last line end", "German Excel", "title and summary", "tabs after a date"],
)
def test_as_people_save_it(save):
    run = read(save(PLAIN), name="timings.txt")
    assert series_of(run, "latency") == {"total": [5.25, 6.75]}
    assert series_of(run, "time") == {"infer": [1.5, 1.7], "Decode": [2.5, 3.5]}
    assert [each for each in run.problems if each.code.severity != "info"] == []


@pytest.mark.parametrize(
    ("heading", "name", "ms"),
    [
        ("inferMs", "infer", 1),
        ("NMS [µs]", "NMS", 1e-3),
        ("wait in seconds", "wait", 1e3),
        ("time/ns", "time", 1e-6),
        *((other, other, None) for other in ("nms", "fps", "items", "tokens/s", "frames_per_sec")),
    ],
)
def test_units_in_headings(heading, name, ms):
    assert columns_of(heading, ",")[0][2:] == (name, ms)


def test_clocks_are_no_stages():
    rows = [f"{n * 0.1},{n * 100},{1 + n},{2},{9}" for n in range(5)]
    run = read("time_s,infer_start_ms,infer_ms,end_to_end_ms,total_ms\n" + "\n".join(rows) + "\n")
    assert list(series_of(run, "time")) == ["infer", "end_to_end"]


def test_a_stage_that_runs_in_some_frames_costs_less_a_pass():
    run = read("detect_ms,total_ms\n30,35\n,5\n,5\n")
    assert run.series[-1].per_pass == 10


@pytest.mark.parametrize(
    ("last", "code"),
    [
        ("2,1600,3.0,oops\n", "bad_lines"),
        ("2,1600,3,0,6,5\n", "bad_lines"),
        ("2,1600,3.0,6", "cut_short"),
    ],
)
def test_a_damaged_row_is_left_out_with_a_warning(last, code):
    run = read(PLAIN + last)
    assert series_of(run, "latency") == {"total": [5.25, 6.75]}
    assert (code, 4) in [(str(each.code), each.line) for each in run.problems]


def test_each_header_begins_a_run():
    assert len(read_text("t.csv", PLAIN * 2, latency="total")) == 2


def test_a_latency_with_no_unit_is_not_guessed():
    with pytest.raises(InputRejected, match="names no unit"):
        read("frame,total\n0,5\n", latency="total")
