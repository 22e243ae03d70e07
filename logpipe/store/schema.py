"""Brings a database up to date from the SQL files in `schemas/`.

Tables have a format version, which is the highest number in `migrations/`. Views hold no data,
so they have only a digest: a writer defines them anew whenever it differs.
"""

import hashlib
import re
from functools import cache
from importlib.resources import files
from typing import Any

import duckdb

from logpipe.store import sample_files
from logpipe.text import sql_identifier

Connection = duckdb.DuckDBPyConnection

CONFIG: dict[str, Any] = {
    # DuckDB's default storage is refused by every older shell.
    "storage_compatibility_version": "v1.0.0",
    # Otherwise a query can set off a download.
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}
_PUBLIC_VIEW = re.compile(r"CREATE OR REPLACE VIEW (\w+) ")


@cache
def scripts(folder: str) -> dict[str, str]:
    """Read the SQL files of one folder, in the order of their names."""
    entries = sorted(files("logpipe.schemas").joinpath(folder).iterdir(), key=lambda e: e.name)
    return {e.name[:-4]: e.read_text("utf-8") for e in entries if e.name.endswith(".sql")}


def current_version() -> int:
    return max(int(name[:3]) for name in scripts("migrations"))


def stored_version(connection: Connection, catalog: str | None = None) -> int | None:
    """Read the file's format version, or None if logpipe did not make it."""
    table = f"{sql_identifier(catalog)}._logpipe.format" if catalog else "_logpipe.format"
    try:
        return int(connection.execute(f"SELECT version FROM {table}").fetchall()[0][0])
    except (duckdb.CatalogException, duckdb.BinderException, IndexError):
        return None


def is_current(connection: Connection, version: int) -> bool:
    """Tell whether the file has today's tables and all of today's views."""
    if version != current_version():
        return False
    stored = connection.execute("SELECT views_digest FROM _logpipe.format").fetchall()
    return stored == [(_views_digest(),)]


def upgrade(connection: Connection, from_version: int) -> None:
    """Upgrade tables and views in one transaction, touching nothing that a user has added."""
    connection.begin()
    for kind, name in connection.execute(
        "SELECT 'VIEW', view_name FROM duckdb_views() WHERE schema_name = '_logpipe' UNION "
        "SELECT 'MACRO', function_name FROM duckdb_functions() WHERE schema_name = '_logpipe'"
    ).fetchall() if from_version else ():  # fmt: skip
        connection.execute(f"DROP {kind} _logpipe.{name}")
    migrate_tables(connection, from_version)
    taken = names_taken_by_user(connection, "current_database()")
    define_views(connection, without=taken)
    # While a view is missing the file is never current, so our own queries use `overlay`.
    digest = "" if taken else _views_digest()
    connection.execute(
        f"UPDATE _logpipe.format SET version = {current_version()}, views_digest = '{digest}', "
        f"public_views = '{' '.join(sorted(public_views() - taken))}'"
    )
    connection.commit()


def migrate_tables(connection: Connection, from_version: int) -> None:
    for name, script in scripts("migrations").items():
        if int(name[:3]) > from_version:
            connection.execute(script)


def define_views(connection: Connection, without: frozenset[str] = frozenset()) -> None:
    """Define the private views and the public ones, but for the public names in `without`."""
    for statement in connection.extract_statements(_views_script()):
        about = re.search(r"(?:REPLACE VIEW|ON VIEW|ON COLUMN) (\w+)", statement.query)
        if not (about and about[1] in without):
            connection.execute(statement)
    sample_files.show_in_views(connection)


def names_taken_by_user(connection: Connection, catalog: str) -> frozenset[str]:
    """Find the user's tables and views that have the name of a public view added since."""
    [(ours,)] = connection.execute("SELECT public_views FROM _logpipe.format").fetchall()
    found = connection.execute(
        "SELECT lower(table_name) FROM information_schema.tables "
        f"WHERE table_catalog = {catalog} AND table_schema = 'main'"
    ).fetchall()
    return (public_views() - set(ours.split())) & {name for (name,) in found}


def public_views() -> frozenset[str]:
    return frozenset(_PUBLIC_VIEW.findall("\n".join(scripts("views").values())))


def _views_script() -> str:
    # The rules go straight into `findings`: a view of each would double the time to define them.
    rules = " UNION ALL BY NAME ".join(f"({rule})" for rule in scripts("findings").values())
    script = "\n".join([*scripts("core").values(), *scripts("views").values()])
    # DuckDB 2 stores if() as a function that 1.2 does not have, so a macro takes its place.
    return re.sub(r"if\((?<!\wif\()", "_logpipe.if_else(", script.replace("{rules}", rules))


def _views_digest() -> str:
    return hashlib.sha256(_views_script().encode()).hexdigest()
