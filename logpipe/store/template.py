"""The empty database that new ones are copied from. `make schema` builds it from the SQL files.

Defining the views takes a second, which is longer than most ingests. A template that is out of
date does no harm, as the writer upgrades it like any older file.
"""

import gzip
import tempfile
from importlib.resources import files
from pathlib import Path

import duckdb

from logpipe.store import schema

_FILE = files("logpipe.schemas") / "empty.duckdb.gz"


def empty_database() -> bytes:
    return gzip.decompress(_FILE.read_bytes())


def build() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "empty.duckdb")
        with duckdb.connect(path, config=schema.CONFIG) as connection:
            schema.upgrade(connection, 0)
        Path(str(_FILE)).write_bytes(gzip.compress(path.read_bytes(), mtime=0))
