"""Defaults that the command line and the Python functions share."""

import os
from pathlib import Path

PathLike = str | os.PathLike[str]

DATABASE = "logpipe.duckdb"
STANDARD_INPUT = "-"
THRESHOLD_PCT = 5  # how much worse a compared metric may get
WAIT_SECONDS = 300  # how long a writer waits for its turn
# For our own processes only. Most objects live to the end, so Python's usual 700 wastes a tenth
# of the time on looking for cycles.
GC_THRESHOLD = 100_000


def database_path(db: PathLike | None) -> Path:
    return Path(db or os.environ.get("LOGPIPE_DB") or DATABASE)
