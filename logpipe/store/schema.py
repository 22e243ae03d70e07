"""Brings a database to the current format, from the SQL files in `schemas/`.

The format version is the number of migrations. Views hold no data, so an upgrade simply defines
them all anew; a change to a view still takes a migration, even an empty one, to get that done.
"""

from functools import cache
from importlib.resources import files

import duckdb


@cache
def scripts(folder: str) -> tuple[str, ...]:
    """The SQL of `migrations` or `views`, in the order of the files' numbers."""
    entries = sorted(files("logpipe.schemas").joinpath(folder).iterdir(), key=lambda e: e.name)
    return tuple(entry.read_text("utf-8") for entry in entries if entry.name.endswith(".sql"))


def current_version() -> int:
    return len(scripts("migrations"))


def stored_version(connection: duckdb.DuckDBPyConnection) -> int | None:
    """The file's format version, or None if logpipe did not make it."""
    try:
        return int(connection.execute("SELECT version FROM _logpipe.format").fetchall()[0][0])
    except (duckdb.CatalogException, duckdb.BinderException, IndexError):
        return None


def migrate(connection: duckdb.DuckDBPyConnection, from_version: int) -> None:
    """Upgrade in one transaction, touching nothing that a user has added."""
    connection.begin()
    for script in scripts("migrations")[from_version:] + scripts("views"):
        connection.execute(script)
    connection.execute(f"UPDATE _logpipe.format SET version = {current_version()}")
    connection.commit()
