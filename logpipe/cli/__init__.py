"""The command line: arguments in, text out, errors caught once.

Each command imports what it needs when it runs, so `--help` never waits for polars or DuckDB.
"""

import atexit
import gc
import io
import os
import sys
from collections.abc import Callable
from itertools import chain
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from logpipe.cli import (
    builds,
    check,
    compare,
    edit,
    export,
    frames,
    history,
    ingest,
    matrix,
    report,
    show,
    sql,
    top,
)
from logpipe.cli.interrupt import exiting_on_signal, raise_if_interrupted
from logpipe.defaults import GC_THRESHOLD
from logpipe.errors import LogpipeError, UsageError
from logpipe.text import for_terminal

_QUESTIONS: dict[str, list[Callable[..., None]]] = {
    "Start here": [ingest.ingest, report.report],
    "Whether a build got worse": [
        check.check,
        compare.compare,
        history.history,
    ],
    "Where time and memory go": [top.top, frames.frames, show.utilization, matrix.matrix],
    "What is stored": [show.runs, builds.builds, show.problems, sql.sql, export.export],
    "Corrections": [edit.label, edit.forget],
}


class _ByQuestion(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for question, commands in _QUESTIONS.items():
            names = [command.__name__ for command in commands]
            with formatter.section(question):
                formatter.write_dl(
                    [(f"{name:11}", self.commands[name].get_short_help_str(200)) for name in names]
                )


app = typer.Typer(
    cls=_ByQuestion, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)
for command in chain.from_iterable(_QUESTIONS.values()):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"logpipe {version('logpipe')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """On-device ML traces into one DuckDB file: SQL, reports and regression verdicts.

    \b
    Examples:
      logpipe ingest results/ --layout '{device}/{build}'
      logpipe report
      logpipe check
      logpipe top -k 5

    Exit codes: 0 success, 1 failure, 2 usage, 3 regression, 4 inconclusive.
    """


def main() -> None:
    with exiting_on_signal():
        _run()


def _run() -> None:
    # The matrices here are small, and idle BLAS threads would double the cost of loading numpy.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)  # skips a last search for cycles
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a name the terminal lacks must not end the run
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="logpipe")
    except LogpipeError as error:
        _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        _fail(f"{where}{error.strerror or error}. Check the path, its permissions and the disk.")
    except Exception as error:
        if os.environ.get("LOGPIPE_DEBUG"):
            raise
        _fail(
            f"logpipe failed unexpectedly ({type(error).__name__}: {error}). "
            "Please report it, with the output of a run with LOGPIPE_DEBUG=1."
        )


def _fail(message: str, code: int = 1) -> None:
    raise_if_interrupted()  # then the error is only a consequence
    print("error:", "\n".join(map(for_terminal, message.split("\n"))), file=sys.stderr)
    sys.exit(code)
