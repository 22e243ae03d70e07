"""`logpipe sql` and `logpipe.query`."""

import csv
import json
import signal
import subprocess
from datetime import timedelta

import duckdb
import psutil
import pytest

import logpipe
from logpipe import LogpipeError
from tests.support import DATA, LOGPIPE, trace, until

MANY = "SELECT range AS n, 'a,b' AS text FROM range(20001)"


def test_a_result_of_several_pieces_comes_out_whole(fleet):
    rows = [{"n": n, "text": "a,b"} for n in range(20001)]
    assert json.loads(fleet.cli("sql", "-", "--format", "json", input=MANY).stdout) == rows
    lines = fleet.cli("sql", MANY, "--format", "csv").stdout.splitlines()
    assert [row | {"n": int(row["n"])} for row in csv.DictReader(lines)] == rows
    assert len(fleet.cli("sql", MANY, "--format", "markdown").stdout.splitlines()) == 20003


def test_a_table_is_cut_short_and_says_so(fleet):
    done = fleet.cli("sql", "FROM range(1000000000000)")
    assert len(done.stdout.splitlines()) == 1001
    assert "first 1,000 rows" in done.stderr


def test_an_empty_csv_has_its_header(fleet, lab):
    empty = fleet.cli("sql", "SELECT run, source FROM runs LIMIT 0", "--format", "csv")
    assert empty.stdout == "run,source\n"
    lab.ingest(DATA / "llamacpp/bench.json")
    none = lab.cli("problems", "--format", "csv")
    assert none.stdout == "run,path,line,severity,code,count,message\n"


def test_ctrl_c_ends_a_join_that_would_take_days(fleet):
    join = "SELECT sum(a.value * b.value + c.value) FROM samples a, samples b, samples c"
    with subprocess.Popen(
        [*LOGPIPE, "sql", join, "--db", fleet.db],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            until(lambda: psutil.Process(process.pid).cpu_times().user > 2)
            process.send_signal(signal.SIGINT)
            assert process.wait(120) == 130
        finally:
            process.kill()


@pytest.mark.parametrize("explain", ["EXPLAIN ANALYZE", "/* é */ explain (analyze, format json)"])
def test_explain_cannot_write_a_file(fleet, tmp_path, explain):
    with pytest.raises(LogpipeError, match="only reads"):
        logpipe.query(f"{explain} COPY (FROM runs) TO '{tmp_path}/x.csv'", db=fleet.db)
    assert list(tmp_path.iterdir()) == []
    assert len(logpipe.query(f"{explain} FROM runs", db=fleet.db)) == 1


def test_results_that_polars_has_no_direct_form_for(fleet):
    joined = logpipe.query("SELECT * FROM latency l JOIN measures m ON l.run = m.run", db=fleet.db)
    assert joined["run"].equals(joined["run_"])
    assert logpipe.query("SELECT INTERVAL 1 DAY", db=fleet.db).item() == timedelta(days=1)
    with pytest.raises(LogpipeError, match="cast it"):
        logpipe.query("SELECT [INTERVAL 1 DAY]", db=fleet.db)


def test_parameters_beside_the_callers_own_connection(lab):
    lab.write({"it's.log": trace(1)}).ingest()
    with duckdb.connect(lab.db, read_only=True) as own:
        for sql, params in (("run = ?", ["it's.log"]), ("run = $name", {"name": "it's.log"})):
            assert len(logpipe.query(f"FROM runs WHERE {sql}", db=lab.db, params=params)) == 1
        assert own.execute("SELECT count(*) FROM runs").fetchall() == [(1,)]
    with duckdb.connect(lab.db), pytest.raises(LogpipeError, match="read_only=True"):
        logpipe.query("FROM runs", db=lab.db)
