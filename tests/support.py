"""What most tests need: put logs in a folder, ingest them, ask in SQL."""

import subprocess
import sys
from pathlib import Path

import logpipe
from logpipe.store.database import reading

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_data"
DATA = ROOT / "tests" / "data"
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
        with reading(self.db) as database:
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
