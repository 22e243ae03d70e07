"""SQL that the user wrote: one statement, which only reads."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import duckdb

from logpipe.defaults import PathLike
from logpipe.errors import LogpipeError
from logpipe.store import sample_files
from logpipe.store.database import open_read_only
from logpipe.text import sql_identifier

if TYPE_CHECKING:
    import polars as pl

Params = Sequence[Any] | Mapping[str, Any]


@contextmanager
def connection_for(sql: str, db: PathLike | None) -> Iterator[duckdb.DuckDBPyConnection]:
    """Check the statement, and open the file. What DuckDB says against it becomes our error."""
    with open_read_only(db, user_names_first=True) as database:
        try:
            if not _only_reads(database.connection, sql):
                raise LogpipeError(
                    "give one statement that only reads, such as SELECT or DESCRIBE. "
                    f"For anything else, open {database.path} in the duckdb shell."
                )
            yield database.connection
        except duckdb.InterruptException:
            raise
        except duckdb.Error as error:
            message = f"{error}\n`logpipe sql 'SHOW TABLES'` lists the views."
            raise sample_files.explain(error) or LogpipeError(message) from error


def unique_names(columns: Iterable[str]) -> list[str]:
    """Name the columns. A join can repeat a name, and neither column may be lost."""
    names: list[str] = []
    for name in columns:
        while name in names:
            name += "_"
        names.append(name)
    return names


def query(sql: str, *, db: PathLike | None = None, params: Params | None = None) -> "pl.DataFrame":
    """Run one read-only SQL statement on the database, and return its rows as a polars frame.

    `params` is a list for `?` placeholders, or a dict for `$name` ones.
    """
    import polars as pl  # here, so that the commands that only print rows start without it

    with connection_for(sql, db) as connection:
        result = connection.sql(sql, params=params)
        names = unique_names(result.columns)
        # polars has no calendar interval, so those travel as microseconds.
        spans = [n for n, kind in zip(names, result.types, strict=True) if kind.id == "interval"]
        if spans or names != result.columns:
            cells = (
                f"(epoch(#{place}) * 1e6)::BIGINT" if name in spans else f"#{place}"
                for place, name in enumerate(names, 1)
            )
            result = result.project(
                ", ".join(map("{} AS {}".format, cells, map(sql_identifier, names)))
            )
        try:
            frame = pl.DataFrame(result)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise LogpipeError(
                f"the result cannot be made a polars frame: {cause}. "
                "If a column's type is the cause, cast it to VARCHAR."
            ) from error
    return frame.cast(dict.fromkeys(spans, pl.Duration("us")))


def _only_reads(connection: duckdb.DuckDBPyConnection, sql: str) -> bool:
    statements = connection.extract_statements(sql)
    if len(statements) == 1 and statements[0].type == duckdb.StatementType.EXPLAIN:
        # EXPLAIN ANALYZE runs its statement, which starts at the first token from which all parses.
        for offset, _ in duckdb.tokenize(sql)[1:]:
            with suppress(duckdb.ParserException):
                return _only_reads(connection, sql.encode()[offset:].decode(errors="replace"))
    return len(statements) == 1 and statements[0].type == duckdb.StatementType.SELECT
