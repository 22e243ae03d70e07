"""Today's views over a file that has older ones, without copying or changing the file.

The file is attached read-only to a database in memory. There, each private table is a view of the
stored one, and the current views are defined over those.
"""

from pathlib import Path

from logpipe.store import schema
from logpipe.store.schema import Connection
from logpipe.text import sql_identifier, sql_literal

_RESERVED = ("memory", "main", "system", "temp", "_logpipe")


# For each private table that the file has, what to select for each of today's columns.
_COLUMNS = """
    SELECT new.table_name, string_agg(
        CASE WHEN old.column_name IS NULL
            THEN format('{{}}::{{}} AS ', coalesce(new.column_default, 'NULL'), new.data_type)
            ELSE ''
        END || '"' || new.column_name || '"',
        ', ' ORDER BY new.column_index
    )
    FROM duckdb_columns() AS new
    LEFT JOIN (FROM duckdb_columns() WHERE database_name = {catalog}) AS old
        USING (schema_name, table_name, column_name)
    WHERE new.database_name = 'memory' AND schema_name = '_logpipe'
    GROUP BY ALL HAVING count(old.column_name) > 0"""


def attach(connection: Connection, path: Path) -> str:
    """Attach the file to an empty connection, and return the name that it has there."""
    schema.migrate_tables(connection, 0)
    name = path.name.partition(".")[0]  # as DuckDB names the file when it opens it
    name = name if name and name.lower() not in _RESERVED else "stored"
    file = sql_literal(str(path.absolute()))
    connection.execute(f"ATTACH {file} AS {sql_identifier(name)} (READ_ONLY)")
    return name


def define(connection: Connection, name: str, version: int, *, user_names_first: bool) -> None:
    """Define today's views over the attached file. The user's own tables and views stay reachable.

    Where one of them has the name of a newer public view, `user_names_first` says which is meant.
    """
    stored, catalog = sql_identifier(name), sql_literal(name)
    for table, columns in connection.execute(_COLUMNS.format(catalog=catalog)).fetchall():
        connection.execute(
            f"DROP TABLE memory._logpipe.{table}; "
            f"CREATE VIEW memory._logpipe.{table} AS "
            f"SELECT {columns} FROM {stored}._logpipe.{table}"
        )
    if adapter := schema.scripts("old_formats").get(f"{version:03}"):
        connection.execute(adapter.replace("{stored}", stored))
    taken = schema.names_taken_by_user(connection, catalog) if user_names_first else frozenset()
    schema.define_views(connection, without=taken)
    schemas = connection.execute(
        f"SELECT schema_name FROM duckdb_schemas() WHERE database_name = {catalog} "
        "AND schema_name <> '_logpipe' ORDER BY schema_name <> 'main'"
    ).fetchall()
    search_path = ["memory.main", *(f"{stored}.{sql_identifier(each)}" for (each,) in schemas)]
    connection.execute(f"SET search_path = {sql_literal(','.join(search_path))}")
