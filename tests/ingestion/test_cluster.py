"""A real Dask scheduler and workers, on loopback."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from distributed import Client

from logpipe import LogpipeError
from logpipe.ingestion import cluster
from logpipe.store import schema
from tests.support import DATA, LOGPIPE, ROOT, SAMPLES, Lab, contents, spilled, trace, until

pytestmark = [pytest.mark.slow, pytest.mark.flaky(reruns=1)]

ALL_BUT_TIMES = "SELECT * NOT SIMILAR TO 'ingested_at|sequence'"
DASK = [sys.executable, "-m", "dask"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Farm:
    def __init__(self, home):
        self.home = home
        self.workers = []
        note = home / "scheduler.json"
        self.scheduler = subprocess.Popen(
            [*DASK, "scheduler", *LOOPBACK, "--port", "0", "--scheduler-file", note], **QUIET
        )
        until(note.exists)
        self.client = Client(scheduler_file=str(note), set_as_default=False)
        self.address = self.client.scheduler.address

    def add_workers(self, count, **environment):
        options = ["--nthreads", "1", "--no-nanny", "--local-directory", self.home, *LOOPBACK]
        command = [*DASK, "worker", self.address, *options]
        for _ in range(count):
            env = os.environ | environment
            self.workers.append(subprocess.Popen(command, env=env, cwd=self.home, **QUIET))
        self.client.wait_for_workers(len(self.workers), timeout=120)

    def close(self):
        self.client.close()
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.wait()


@pytest.fixture
def farm(tmp_path_factory):
    farm = Farm(tmp_path_factory.mktemp("dask"))
    yield farm
    farm.close()


@contextmanager
def midway(lab, logs, farm):
    """An ingest whose workers have begun to write parts."""
    command = [*LOGPIPE, "ingest", logs, "--scheduler", farm.address]
    with subprocess.Popen(command, cwd=lab.home, stderr=subprocess.PIPE, text=True) as process:
        until(lambda: spilled(lab.home) or process.poll() is not None)
        assert process.poll() is None
        yield process


def test_rows_equal_a_local_ingests_even_if_a_worker_is_killed(lab, night, farm):
    logs, expected = night
    farm.add_workers(2)
    lab.ingest(logs, scheduler=farm.address)
    assert contents(lab) == expected

    lab.db.unlink()
    with midway(lab, logs, farm) as process:
        farm.workers[0].kill()
        assert "Stored 472 runs" in process.communicate(timeout=300)[1]
    assert contents(lab) == expected


def nearly(cell):
    return pytest.approx(cell, rel=1e-9) if isinstance(cell, float) else cell


def test_every_format_gives_the_same_rows_in_every_view(tmp_path, farm):
    farm.add_workers(2)
    views = sorted(schema.public_views() - {"builds"})  # that one has the time of the ingest

    def rows(lab, **how):
        lab.ingest(SAMPLES, DATA, ROOT / "sample_models", latency="total_ms", **how)
        return {view: lab.rows(f"{ALL_BUT_TIMES} FROM {view} ORDER BY ALL") for view in views}

    local = rows(Lab(tmp_path / "local"))
    assert all(local[view] for view in ("spans", "links", "sensors", "layer_cost", "frames"))
    for view, found in rows(Lab(tmp_path / "farm"), scheduler=farm.address).items():
        for row, expected in zip(found, local[view], strict=True):
            # A view's sums are added in no fixed order, which shows in their last digits.
            assert row == expected or row == tuple(map(nearly, expected)), view


def test_a_scheduler_that_dies_ends_the_ingest(lab, night, farm):
    farm.add_workers(1)
    with midway(lab, night[0], farm) as process:
        farm.client.close()
        farm.scheduler.kill()
        said = process.communicate(timeout=300)[1]
    assert process.returncode == 1
    assert f"error: the cluster at {farm.address} failed" in said
    lab.ingest(night[0])
    assert contents(lab) == night[1]


def test_losing_every_worker_ends_the_wait(farm, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "NO_WORKER_SECONDS", 0)
    farm.add_workers(1)
    with cluster.connect(farm.address, tmp_path, []) as (executor, _):
        farm.workers[0].kill()
        with pytest.raises(LogpipeError, match="has no workers"):
            executor.submit(abs, -1).result(timeout=120)


def test_an_unreachable_scheduler(lab, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with socket.socket() as unused:  # bound and not listening, so the port is ours and refuses
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(LogpipeError, match=f"no Dask scheduler answers at {address}"):
            lab.write({"a.log": trace(1)}).ingest(scheduler=address)


def test_a_scheduler_without_workers(lab, farm, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 2)
    with pytest.raises(LogpipeError, match="has no workers"):
        lab.write({"a.log": trace(1)}).ingest(scheduler=farm.address)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_paths_that_workers_cannot_see(lab, farm, monkeypatch):
    """/proc/self/cwd is another folder in each process, as a local disk is on each host."""
    farm.add_workers(1)
    lab.write({"a.log": trace(1)})
    monkeypatch.chdir(lab.home)
    with pytest.raises(LogpipeError, match=r"a worker cannot read /proc/self/cwd/logs/a\.log"):
        lab.ingest("/proc/self/cwd/logs/a.log", scheduler=farm.address)
    lab.db = "/proc/self/cwd/local.duckdb"
    with pytest.raises(LogpipeError, match=r"a worker cannot write to .*local\.duckdb\.scratch"):
        lab.ingest(scheduler=farm.address)


def test_another_logpipe_on_a_worker(lab, farm):
    other = farm.home / "other"
    shutil.copytree(ROOT / "logpipe", other / "logpipe")
    with (other / "logpipe/store/batch.py").open("a") as source:
        source.write("# an older build\n")
    farm.add_workers(1, PYTHONPATH=str(other))
    with pytest.raises(LogpipeError, match=r"a worker runs logpipe .* Install the same one"):
        lab.write({"a.log": trace(1)}).ingest(scheduler=farm.address)
    assert lab.rows("SELECT * FROM runs") == []


def test_without_dask(lab, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(LogpipeError, match=r"\[cluster\]"):
        lab.write({"a.log": trace(1)}).ingest(scheduler="tcp://127.0.0.1:1")
