"""`logpipe sql`. Its result can be larger than memory, so it is printed as it is fetched."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Annotated, Any

import typer

from logpipe.cli.interrupt import exiting_without_clean_up
from logpipe.cli.options import Db, OutputFormat, PrintFormat
from logpipe.cli.output import emit, emit_rows, say
from logpipe.defaults import STANDARD_INPUT
from logpipe.rendering import tables
from logpipe.rendering.tables import Column, Row

TERMINAL_ROWS = 1_000
_ROWS_AT_ONCE = 10_000


def sql(
    query: Annotated[
        str,
        typer.Argument(metavar="QUERY", help="One read-only statement, or - for standard input."),
    ],
    db: Db = None,
    style: OutputFormat = PrintFormat.table,
) -> None:
    """Run read-only SQL on the views.

    A table stops at 1,000 rows; the other formats give them all. Rows too wide for the terminal
    are printed as blocks, with a line per column.

    \b
    Examples:
      logpipe sql 'SHOW TABLES'
      logpipe sql 'SELECT run, layer, mean_ms FROM top_layers(3)'
      logpipe sql - --format csv < query.sql
    """
    from logpipe.store import user_sql

    if query == STANDARD_INPUT:
        query = sys.stdin.buffer.read().decode("utf-8-sig", "replace")
    with exiting_without_clean_up(), user_sql.connection_for(query, db) as connection:
        result = connection.execute(query)
        names = user_sql.unique_names(column[0] for column in result.description)

        def fetch(count: int = _ROWS_AT_ONCE) -> list[Row]:
            return [dict(zip(names, row, strict=True)) for row in result.fetchmany(count)]

        if style is PrintFormat.table:
            _print_table(fetch(TERMINAL_ROWS + 1), names)
        else:
            all(map(emit, _pieces(fetch, names, style)))


def _print_table(rows: list[Row], names: Sequence[str]) -> None:
    shown, columns = rows[:TERMINAL_ROWS], _columns(rows, names)
    if shown and tables.is_cramped(shown, columns):
        emit(tables.as_records(shown, columns))
    else:
        emit_rows(shown, columns, PrintFormat.table)
    if len(rows) > len(shown):
        say(f"Only the first {TERMINAL_ROWS:,} rows are shown. --format csv gives them all.")


def _pieces(
    fetch: Callable[[], list[Row]], names: Sequence[str], style: PrintFormat
) -> Iterator[str]:
    """Yield the output a few thousand lines at a time."""
    first = fetch()
    rest: Iterable[list[Row]] = iter(fetch, [])
    if style is PrintFormat.json:
        text = tables.as_json(first)
        for rows in rest:
            yield text.removesuffix("\n]") + ","
            text = tables.as_json(rows).removeprefix("[\n")
        yield text
    elif style is PrintFormat.csv:
        yield tables.as_csv(first, names)
        header = len(tables.as_csv([], names)) + 1
        yield from (tables.as_csv(rows, names)[header:] for rows in rest)
    else:
        columns = _columns(first, names)
        yield tables.as_markdown(first, columns)
        yield from (tables.as_markdown(rows, columns).split("\n", 2)[2] for rows in rest)


def _columns(rows: Sequence[Row], names: Sequence[str]) -> list[Column]:
    def is_number(value: Any) -> bool:
        return hasattr(value, "__float__") and not isinstance(value, bool)

    numbers = {name for name in names if any(is_number(row[name]) for row in rows)}
    return [Column(name, name, tables.plain if name in numbers else None) for name in names]
