"""Today's views over a file that has older ones, without copying or changing the file.

The file is attached read-only to a database in memory. There, each private table is a view of the
stored one, and the current views are defined over those.
"""

from pathlib import Path

from logpipe.store import schema
from logpipe.store.schema import Connection
from logpipe.text import sql_identifier, sql_literal

_RESERVED = ("memory", "main", "system", "temp", "_logpipe")


def attach(connection: Connection, path: Path, version: int, *, user_names_first: bool) -> None:
    """Show the file through an empty connection. The user's own tables and views stay reachable.

    Where one of them has the name of a newer public view, `user_names_first` says which is meant.
    """
    name = path.name.partition(".")[0]  # as DuckDB names the file when it opens it
    name = name if name and name.lower() not in _RESERVED else "stored"
    stored, catalog = sql_identifier(name), sql_literal(name)
    schema.migrate_tables(connection, 0)
    connection.execute(f"ATTACH {sql_literal(str(path.absolute()))} AS {stored} (READ_ONLY)")
    for table, columns in connection.execute(f"""
        SELECT new.table_name, string_agg(
            if(old.column_name IS NULL, coalesce(new.column_default, 'NULL') || '::' || new.data_type || ' AS ', '')
                || '"' || new.column_name || '"',
            ', ' ORDER BY new.column_index
        )
        FROM duckdb_columns() AS new
        LEFT JOIN (FROM duckdb_columns() WHERE database_name = {catalog}) AS old
            USING (schema_name, table_name, column_name)
        WHERE new.database_name = 'memory' AND schema_name = '_logpipe'
        GROUP BY ALL HAVING count(old.column_name) > 0
    """).fetchall():  # noqa: E501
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
        "SELECT schema_name FROM duckdb_schemas() "
        f"WHERE database_name = {catalog} AND schema_name <> '_logpipe' ORDER BY schema_name <> 'main'"  # noqa: E501
    ).fetchall()
    search_path = ["memory.main", *(f"{stored}.{sql_identifier(each)}" for (each,) in schemas)]
    connection.execute(f"SET search_path = {sql_literal(','.join(search_path))}")
