"""What most tests need: put logs in a folder, ingest them, ask in SQL."""

import io
import os
import shutil
import subprocess
import sys
import sysconfig
import time
import zipfile
from datetime import datetime
from pathlib import Path

import logpipe
from logpipe.store.batch import pack
from logpipe.store.catalogue import StoredRecording, StoredRun
from logpipe.store.database import open_for_writing, open_read_only
from logpipe.store.writer import Writer

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_data"
DATA = ROOT / "tests" / "data"
SHELL = shutil.which("duckdb", path=sysconfig.get_path("scripts"))
LOGPIPE = [sys.executable, "-m", "logpipe"]


class Lab:
    """A folder of logs and a database, both new."""

    def __init__(self, home):
        self.home = home
        self.logs = home / "logs"
        self.logs.mkdir(parents=True)
        self.db = home / "logpipe.duckdb"

    def write(self, files):
        """`files` maps a path under `logs` to its text or bytes."""
        for name, content in files.items():
            path = self.logs / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self

    def ingest(self, *paths, **options):
        """Ingest these paths, or else `logs`."""
        result = logpipe.ingest(*(paths or [self.logs]), db=self.db, **options)
        assert [each for each in result.problems if each["code"] == "internal_error"] == []
        return result

    def rows(self, sql):
        with open_read_only(self.db) as database:
            return database.execute(sql)

    def column(self, sql):
        return [row[0] for row in self.rows(sql)]

    def value(self, sql):
        [(value,)] = self.rows(sql)
        return value

    def warnings(self):
        """The codes of the stored warnings and errors."""
        return self.column("SELECT DISTINCT code FROM problems WHERE severity <> 'info' ORDER BY 1")

    def cli(self, *arguments, **how):
        """Run the real command in `home`, where it finds the database by default."""
        how = {"capture_output": True, "encoding": "utf-8", "timeout": 300, **how}
        done = subprocess.run([*LOGPIPE, *map(str, arguments)], cwd=self.home, **how)
        assert "Traceback" not in str(done.stderr)
        assert "unexpectedly" not in str(done.stderr)
        return done


def store_runs(db, runs):
    """Write made-up runs with no reader: a dict by name, or a list to be named r0, r1 and so on."""
    if not isinstance(runs, dict):
        runs = {f"r{number}": run for number, run in enumerate(runs)}
    recordings = []
    for number, (name, run) in enumerate(runs.items()):
        for problem in run.problems:
            problem.path = name
        stored = StoredRun(name, run.source, 1, run.labels, {}, datetime(2024, 1, 1))
        recordings.append((StoredRecording(number, name, [], [], {}, 1, {}, [stored]), []))
    with open_for_writing(db, create=True) as database:
        Writer(database).write(pack(list(runs.values())), recordings)


def contents(lab):
    """Every public row that does not depend on when or in which order it was stored."""
    views = {
        "runs": "* EXCLUDE (ingested_at)",
        "measures": "* REPLACE (round(total, 6) AS total, round(mean, 6) AS mean)",
        "tensors": "*",
        "problems": "*",
    }
    found = {
        name: lab.rows(f"SELECT {what} FROM {name} ORDER BY ALL") for name, what in views.items()
    }
    digest = "count(*), bit_xor(hash(kind, name, metric, time_ms, value))"
    return found | {"samples": lab.rows(f"SELECT run, {digest} FROM samples GROUP BY 1 ORDER BY 1")}


def trace(*times_ms, element="infer"):
    """The smallest useful log: one element's processing times, a second apart."""
    return "".join(
        f"0:00:{second:02}.000000000 7 0x55d0 TRACE GST_TRACER :0:: proctime, "
        f"element=(string){element}, time=(string)0:00:00.{round(ms * 1e6):09};\n"
        for second, ms in enumerate(times_ms, 1)
    )


def until(condition, seconds=120):
    """Wait for something that another process does. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


def spilled(home):
    """How many files of parsed samples an ingest that is running in `home` has in its scratch."""
    found = os.walk(home / "logpipe.duckdb.scratch")
    return sum(name.endswith(".samples") for _, _, names in found for name in names)


def all_logs():
    """Every sample and test log, by a name that keeps the files of a recording together."""
    return {
        path.relative_to(ROOT).as_posix(): path.read_bytes()
        for top in (SAMPLES, DATA)
        for path in sorted(top.rglob("*"))
        if path.is_file() and path.name != "README.md"
    }


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()
