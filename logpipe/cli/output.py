"""Data goes to stdout, messages to stderr."""

import os
import shlex
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from logpipe.cli.options import PrintFormat
from logpipe.rendering.tables import Column, Row, as_csv, as_json, as_markdown, as_terminal, wrapped
from logpipe.text import for_terminal


def emit(text: str) -> bool:
    """Print data, and tell whether anyone still reads it. `| head` changes no exit code."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return False
    return True


def say(message: str) -> None:
    """Print a message. In a file it stays one line, for grep."""
    print(wrapped(message, "  ") if sys.stderr.isatty() else for_terminal(message), file=sys.stderr)


def emit_rows(
    rows: Sequence[Row],
    columns: Sequence[Column],
    style: PrintFormat,
    *,
    heading: Callable[[Row], str] | None = None,
    heading_title: str = "run",
    if_empty: str = "No rows.",
) -> None:
    """Print rows. JSON and CSV have every key, unrounded; the others show `columns`."""
    if style is PrintFormat.json:
        emit(as_json(list(rows)))
    elif not rows:
        if style is PrintFormat.csv:
            emit(as_csv([], getattr(rows, "columns", None) or [each.key for each in columns]))
        say(if_empty)
    elif style is PrintFormat.csv:
        emit(as_csv(rows, list(rows[0])))
    elif style is PrintFormat.table:
        emit(as_terminal(rows, columns, heading))
    elif heading:
        headed = [{**row, "": heading(row)} for row in rows]
        emit(as_markdown(headed, [Column("", heading_title), *columns]))
    else:
        emit(as_markdown(rows, columns))


def emit_runs(runs: Sequence[Row], style: PrintFormat, if_empty: str = "No runs.") -> None:
    """Print runs, with each name on a line of its own so that it can be copied."""
    columns = [Column(key, key) for key in ("source", "status", "labels")]
    emit_rows(runs, columns, style, heading=lambda run: run["run"], if_empty=if_empty)


def command(words: str, db: Path | None) -> str:
    """Write a command to suggest, on the same database."""
    return f"logpipe {words}" + (f" --db {shlex.quote(str(db))}" if db else "")
