import subprocess
from contextlib import contextmanager

import duckdb
import pytest

from logpipe import LogpipeError
from logpipe.store.database import open_for_writing
from tests.support import LOGPIPE, SHELL, trace

pytestmark = pytest.mark.slow


def ingesting(lab, name):
    command = [*LOGPIPE, "ingest", lab.logs / name]
    return subprocess.Popen(command, cwd=lab.home, stderr=subprocess.PIPE, text=True)


@contextmanager
def shell(lab, *flags):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([SHELL, *flags, "-csv", lab.db], **pipes) as process:
        print("SELECT 'open';", file=process.stdin, flush=True)
        process.stdout.readline()
        yield


def test_a_second_ingest_waits_its_turn(lab):
    lab.write({"a.log": trace(1)})
    with open_for_writing(lab.db, create=True):
        second = ingesting(lab, "a.log")
        assert "Waiting up to 300 s" in second.stderr.readline()
    assert "Stored 1 run" in second.communicate(timeout=120)[1]


def test_it_gives_up_after_the_stated_time(lab):
    with open_for_writing(lab.db, create=True):
        done = lab.cli("ingest", lab.logs, "--wait", "0.2")
    assert (done.returncode, "still in use by" in done.stderr) == (1, True)


def test_several_that_start_together_on_a_new_database(lab):
    lab.write({f"{number}.log": trace(number) for number in range(4)})
    processes = [ingesting(lab, f"{number}.log") for number in range(4)]
    assert ["Stored 1 run" in each.communicate(timeout=120)[1] for each in processes] == [True] * 4
    assert lab.value("SELECT count(*) FROM runs") == 4
    assert set(lab.home.iterdir()) == {lab.db, lab.logs}


def test_a_shell_that_holds_the_file_is_named(lab):
    lab.write({"a.log": trace(1)}).ingest()
    with shell(lab), pytest.raises(LogpipeError, match=r"duckdb\S* \(PID \d+\)\. Close it"):
        lab.ingest()


def test_a_read_only_shell_lets_reading_commands_in(lab):
    lab.write({"a.log": trace(1)}).ingest()
    with shell(lab):
        assert "duckdb -readonly" in lab.cli("runs").stderr
    with shell(lab, "-readonly"):
        assert "a.log" in lab.cli("runs").stdout


def test_a_connection_in_the_same_notebook(lab):
    lab.write({"a.log": trace(1)}).ingest()
    with duckdb.connect(lab.db), pytest.raises(LogpipeError, match="Close that connection"):
        lab.ingest()
