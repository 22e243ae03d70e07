import csv
import json
import os
import subprocess
import sys

import pytest

from logpipe.store.database import open_read_only
from tests.support import LOGPIPE, SAMPLES, contents, trace


def rows(lab, *arguments):
    return json.loads(lab.cli(*arguments, "--format", "json").stdout)


def test_ingest_ends_with_what_was_stored_skipped_and_warned_of(lab):
    lab.write({"a.log": trace(1), "cut.log": trace(2, 3)[:-5], "notes.txt": "hello\n"})
    done = lab.cli("ingest", "logs")
    assert (done.returncode, done.stdout) == (0, "")
    assert done.stderr.splitlines() == [
        "warning: cut.log:2: ends inside a record, which was left out.",
        "Stored 2 runs in logpipe.duckdb: 2 gstreamer-text.",
        "Of these: 1 partial.",
        "Skipped 1 file: notes.txt.",
        "1 warning: logpipe problems",
        "Next: logpipe report",
    ]
    assert lab.cli("ingest", "logs", "--strict", "--force").returncode == 1


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["ingest", "absent"], 1, "absent does not exist"),
        (["ingest", "logs/notes.txt", "logs/a.log"], 1, "error: notes.txt: holds no log"),
        (["ingest", "logs/empty"], 1, "no log was stored"),
        (["ingest", "logs", "--label", "build"], 2, "takes KEY=VALUE"),
        (["ingest", "logs", "--jobs", "0"], 2, "--jobs"),
        (["runs", "--where", "biuld=1"], 1, "the keys are build, run, source"),
        (["runs", "--where", "build=2"], 1, "Values of build: 1."),
        (["sql", "FROM nowhere"], 1, "SHOW TABLES"),
        (["forget"], 2, "--where"),
    ],
)
def test_mistakes_get_a_way_out(lab, arguments, code, message):
    lab.write({"a.log": trace(1), "notes.txt": "hello\n", "empty/x": ""})
    lab.ingest(labels={"build": "1"})
    done = lab.cli(*arguments)
    assert (done.returncode, message in done.stderr) == (code, True), done.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar_without_colour_if_asked(lab):
    import pty

    ours, theirs = pty.openpty()
    env = os.environ | {"NO_COLOR": "1", "TERM": "xterm"}
    lab.write({"a.log": trace(1)}).cli(
        "ingest", "logs", stderr=theirs, capture_output=False, env=env
    )
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours), os.close(theirs)
    assert "Reading" in shown
    assert not any(code in shown for code in ("\x1b[3", "\x1b[9"))


def test_top_ranks_alike_runs_together(lab):
    def run(slow, fast):
        return trace(slow, element="slow") + trace(fast, element="fast")

    lab.write({"1": run(10, 1), "2": run(30, 2), "3": run(11, 3), "other": trace(5)}).ingest()
    found = [(row["runs"], row["layer"], row["mean_ms"]) for row in rows(lab, "top")]
    assert found == [(3, "slow", 11), (3, "fast", 2), (1, "infer", 5)]
    assert [row["mean_ms"] for row in rows(lab, "top", "-k", 1, "--per-run")] == [10, 30, 11, 5]


def test_top_groups_pipelines_whose_branches_swap_places(lab):
    first, second = trace(1, 1, element="a"), trace(2, 2, element="b")
    late = {"a": second + first.partition("\n")[2], "b": first + second.partition("\n")[2]}
    lab.write(
        {name: "".join(sorted(text.splitlines(True))) for name, text in late.items()}
    ).ingest()
    assert lab.value("SELECT count(DISTINCT (layer, position)) FROM layer_time") == 4
    assert [row["runs"] for row in rows(lab, "top")] == [2, 2]


@pytest.mark.parametrize(
    "arguments", [["runs"], ["top"], ["top", "--by", "memory"], ["utilization"], ["problems"]]
)
def test_tables_fit_80_columns_and_every_format_has_the_same_rows(fleet, arguments):
    assert max(map(len, fleet.cli(*arguments).stdout.splitlines())) <= 80
    count = len(rows(fleet, *arguments))
    as_csv = fleet.cli(*arguments, "--format", "csv").stdout
    assert len(list(csv.DictReader(as_csv.splitlines()))) == count > 0
    assert len(fleet.cli(*arguments, "--format", "markdown").stdout.splitlines()) == count + 2


def test_sql_prints_rows_that_are_too_wide_as_blocks(fleet):
    words = "word " * 20
    query = f"SELECT '{words}' AS a, a AS b, a AS c, a AS long, n FROM range(2) AS t(n)"
    blocks = fleet.cli("sql", query).stdout.split("\n\n")
    assert [block.splitlines()[-1] for block in blocks] == ["n     0", "n     1"]
    assert blocks[0].splitlines()[:2] == ["a    " + " word" * 15, "     " + " word" * 5]


def test_a_name_too_long_for_its_column_breaks_between_its_words(fleet):
    name = "LOCAL_RESPONSE_NORMALIZATION"
    shown = fleet.cli("sql", f"SELECT '{name}' AS op", env=os.environ | {"COLUMNS": "20"}).stdout
    assert shown.splitlines() == ["op", "LOCAL_RESPONSE_", "NORMALIZATION"]


def test_where_takes_wildcards_and_nothing_else_is_special(lab):
    lab.write({"a_1": trace(1), "ab1": trace(2), "a%": trace(3)}).ingest()
    assert [row["run"] for row in rows(lab, "runs", "--where", "run=a_*")] == ["a_1"]


def test_the_environment_names_the_database(fleet, lab):
    assert lab.cli("runs", env=os.environ | {"LOGPIPE_DB": str(fleet.db)}).returncode == 0


def test_label_sets_and_unsets_and_a_new_ingest_keeps_that(lab):
    lab.write({"build=1/x=y/a.log": trace(1)}).ingest()
    lab.cli("label", "--where", "build=1", "build=2", "device=d", "--unset", "x")
    lab.ingest(force=True)
    assert lab.column("SELECT labels FROM runs") == [{"build": "2", "device": "d"}]


def test_forget_asks_then_removes_all_that_belongs_to_the_runs(lab):
    lab.write({"cut.log": trace(2, 3)[:-5]}).ingest(SAMPLES / "phone-d", lab.logs)
    before = contents(lab)
    assert lab.cli("forget", "--where", "run=*", input="n\n").returncode == 1
    assert contents(lab) == before
    assert "cut.log" in lab.cli("forget", "--where", "run=*", input="y\n").stdout
    with open_read_only(lab.db) as database:
        for table in ("recordings", "runs", "series", "samples", "tensors", "problems"):
            assert database.value(f"SELECT count(*) FROM _logpipe.{table}") == 0, table
    lab.ingest(SAMPLES / "phone-d", lab.logs)
    assert contents(lab) == before


def test_forget_leaves_the_other_runs_of_a_file(lab):
    lab.write({"a.log": trace(1) + trace(2).replace(" 7 ", " 8 ")}).ingest()
    lab.cli("forget", "--where", "run=a.log#1", "--yes")
    assert lab.rows("SELECT run, value FROM samples") == [("a.log#2", 2)]


def test_piping_into_head_is_quiet(fleet):
    command = [*LOGPIPE, "sql", "FROM samples", "--format", "csv", "--db", fleet.db]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize("arguments", [["top"], ["report", "--no-png"], ["top", "--help"]])
def test_a_terminal_that_is_not_utf_8(lab, arguments):
    lab.write({"a.log": trace(1, element="推論")}).ingest()
    done = lab.cli(*arguments, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stdout.isascii(), len(done.stdout) > 10) == (0, True, True)


def imported(lab, *arguments):
    command = [sys.executable, "-X", "importtime", *LOGPIPE[1:], *arguments]
    lines = subprocess.run(command, cwd=lab.home, capture_output=True, text=True).stderr
    return {line.rpartition("|")[2].strip() for line in lines.splitlines()}


def test_heavy_libraries_load_only_when_needed(fleet):
    heavy = {"polars", "duckdb", "plotly", "kaleido", "distributed", "jinja2"}
    assert imported(fleet, "ingest", "--help") & heavy == set()
    assert imported(fleet, "top") & heavy == {"duckdb"}
