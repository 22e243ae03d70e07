"""Real signals, a disk that fills and a worker that dies, at moments spread over an ingest."""

import os
import random
import signal
import subprocess
import sys
import time
from contextlib import suppress

import duckdb
import psutil
import pytest

from tests.support import LOGPIPE, contents, spilled, trace, until

pytestmark = [
    pytest.mark.slow,
    pytest.mark.flaky(reruns=1),
    pytest.mark.skipif(os.name != "posix", reason="needs signals"),
]

# Raise this for a longer hunt. Each kill falls a random while after one of the moments below.
ROUNDS = int(os.environ.get("LOGPIPE_KILL_ROUNDS", "1"))
MOMENTS = {
    "finding": lambda home, process: any(home.glob("*.scratch")),
    "starting workers": lambda home, process: workers(process),
    "writing": lambda home, process: any(home.glob("*.wal")),
    "parsing chunks": lambda home, process: spilled(home) >= 1,
    "loading samples": lambda home, process: spilled(home) >= 4,
}


def start(lab, logs, **how):
    (lab.home / "tmp").mkdir(exist_ok=True)
    return subprocess.Popen(
        [*LOGPIPE, "ingest", logs, "--jobs", "2"],
        cwd=lab.home,
        env=os.environ | {"TMPDIR": str(lab.home / "tmp")},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **how,
    )


def family(process):
    """The live processes of its session."""
    found = []
    for each in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getsid(each.pid) == process.pid and each.status() != psutil.STATUS_ZOMBIE:
                found.append(each)
    return found


def workers(process):
    found = []
    for each in family(process):
        with suppress(psutil.Error):
            if "LokyProcess" in " ".join(each.cmdline()):
                found.append(each)
    return found


def signal_at(moment, lab, process, send, delay=0):
    """Send a signal once a moment has come, unless the ingest has ended by then."""
    until(lambda: MOMENTS[moment](lab.home, process) or process.poll() is not None)
    time.sleep(delay)
    with suppress(ProcessLookupError):
        send()


def assert_recovers(lab, night):
    """The earlier run is intact, each other is whole, and one more ingest completes the night."""
    logs, expected = night
    assert lab.value("SELECT total_ms FROM layer_time WHERE run = 'earlier.log'") == 7
    assert lab.cli("forget", "--where", "run=earlier.log", "--yes").returncode == 0
    now = contents(lab)
    stored = {run for run, *_ in now["runs"]}
    for view in ("runs", "measures", "samples"):
        assert now[view] == [row for row in expected[view] if row[0] in stored]
    lab.ingest(logs, jobs=1)
    assert contents(lab) == expected
    assert leftovers(lab) == []


def leftovers(lab):
    kept = {lab.logs, lab.logs / "earlier.log", lab.db, lab.home / "tmp"}
    return [path for path in lab.home.rglob("*") if path not in kept]


@pytest.fixture
def lab(lab):
    lab.write({"earlier.log": trace(3, 4)}).ingest()
    return lab


@pytest.mark.parametrize("round_", range(ROUNDS))
@pytest.mark.parametrize("moment", MOMENTS)
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_signal(lab, night, name, moment, round_):
    with start(lab, night[0]) as process:
        # A terminal sends Ctrl-C to every process. kill -9 leaves the workers orphaned.
        send = process.kill if name == "SIGKILL" else lambda: os.killpg(process.pid, signal.SIGINT)
        delay = random.Random(f"{name}{moment}{round_}").random() * 0.3 * bool(round_)
        signal_at(moment, lab, process, send, delay)
        said = process.communicate(timeout=120)[1]
    until(lambda: not family(process))
    if name == "SIGINT":
        assert process.returncode == 130 or (process.returncode == 0 and "Stored" in said), said
        assert "Traceback" not in said
        assert [path for path in leftovers(lab) if path.suffix != ".wal"] == []
    assert_recovers(lab, night)


def test_a_cancelled_ci_job_cleans_up_too(lab, night):
    with start(lab, night[0]) as process:
        signal_at("parsing chunks", lab, process, process.terminate)
        said = process.communicate(timeout=120)[1]
    assert process.returncode == 130 or (process.returncode == 0 and "Stored" in said), said
    assert not any(lab.home.glob("*.scratch"))
    assert_recovers(lab, night)


def test_a_worker_that_dies(lab, night):
    # The ingest waits for the database, so its workers cannot finish before one is killed.
    with duckdb.connect(lab.db) as holder, start(lab, night[0]) as process:
        until(lambda: workers(process))[0].kill()
        holder.close()
        said = process.communicate(timeout=120)[1]
    until(lambda: not family(process))
    assert process.returncode == 1
    assert "error: a worker process died" in said
    assert not any(lab.home.glob("*.scratch"))
    assert_recovers(lab, night)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on file size")
@pytest.mark.parametrize("room", [20_000, 1_000_000, 2_500_000, 4_500_000])
def test_a_full_disk(lab, night, room):
    """No file may grow past `room`: in turn the log, a part and the database hit it."""
    import resource

    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    with start(lab, night[0], preexec_fn=cap) as process:
        said = process.communicate(timeout=300)[1]
    assert process.returncode == 1
    assert "Free some disk space" in said
    assert not any(lab.home.glob("*.scratch"))
    assert_recovers(lab, night)


def test_a_kill_while_the_database_is_created(lab, night):
    lab.db.unlink()
    with start(lab, night[0]) as process:
        until(lambda: any("duckdb" in name for name in os.listdir(lab.home)))
        process.kill()
    lab.ingest()
    assert_recovers(lab, night)


@pytest.mark.parametrize("number", ["SIGINT", "SIGTERM"])
@pytest.mark.parametrize("outcome", ["raise RuntimeError('release unlocked lock')", "pass"])
def test_an_interrupt_that_is_replaced_or_swallowed(tmp_path, number, outcome):
    program = f"""if True:
        import signal
        from logpipe import cli

        def app(prog_name):
            try:
                exec("signal.raise_signal(signal.{number})")  # as when a dataclass is made
            except KeyboardInterrupt:
                {outcome}

        cli.app = app
        cli.main()"""
    (tmp_path / "program.py").write_text(program)
    command = [sys.executable, "-m", "program"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (130, b"")
