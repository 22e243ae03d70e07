"""`logpipe ingest`."""

import inspect
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from logpipe.cli.interrupt import raise_if_interrupted
from logpipe.cli.options import Db, OutputFormat, PrintFormat
from logpipe.cli.output import command, emit_runs, say
from logpipe.defaults import WAIT_SECONDS, database_path
from logpipe.formats.options import OPTIONS, checked_options
from logpipe.model.labels import parse_pairs
from logpipe.text import counted, listed

if TYPE_CHECKING:
    from logpipe.ingestion.job import IngestResult, Observer

PROBLEMS_SHOWN = 10
SKIPPED_SHOWN = 3


def ingest(
    paths: Annotated[
        list[str],
        typer.Argument(metavar="PATH", help="Files, folders or archives; - is standard input."),
    ],
    label: Annotated[
        list[str] | None,
        typer.Option(metavar="K=V", help="A label for every run. May be repeated."),
    ] = None,
    layout: Annotated[
        str | None,
        typer.Option(metavar="PATTERN", help="Take labels from paths, as in '{device}/{build}'."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would be stored, with its labels.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Read stored logs again.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 on warnings too.")] = False,
    jobs: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="How many processes read. [default: one per core]"),
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Read on a Dask cluster, as in tcp://HOST:8786."),
    ] = None,
    samples: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Leave samples there as Parquet, not in the database."),
    ] = None,
    wait: Annotated[
        float,
        typer.Option(metavar="SECONDS", min=0, help="How long to wait for another ingest to end."),
    ] = WAIT_SECONDS,
    db: Db = None,
    style: OutputFormat = PrintFormat.table,
    **options: Any,
) -> None:
    """Read logs into the database.

    Knows NNShark, GstShark and GStreamer's own tracers, nntrainer, TensorFlow Lite, LiteRT and
    TFLite Micro, TFProfiler, Intel GNA, OpenVINO's benchmark_app, ONNX Runtime, trtexec,
    tegrastats, llama.cpp, ExecuTorch, Chrome traces, your own CSV, and .tflite and .onnx models,
    each by content. Running it again adds only what is new.

    \b
    Examples:
      logpipe ingest results/ --layout '{device}/{build}'
      logpipe ingest night.tar.gz --label build=412 --dry-run
      adb logcat -d | logpipe ingest - --label device=pixel-8
    """
    from logpipe.ingestion import api

    with _observer() as observer:
        result = api.ingest(
            *paths,
            db=db,
            labels=parse_pairs(label or [], "--label"),
            layout=layout,
            dry_run=dry_run,
            force=force,
            jobs=jobs,
            scheduler=scheduler,
            samples=samples,
            wait=wait,
            _observer=observer,
            **checked_options(options, as_flags=True),
        )
    if dry_run or style is not PrintFormat.table:
        emit_runs(result.runs, style, if_empty="No new runs.")
    _summarise(result, db, dry_run)
    about_logs = (each for each in result.problems if each["code"] != "unusable_model")
    warned = any(problem["severity"] == "warning" for problem in about_logs)
    if not result.ok or (strict and warned):
        raise typer.Exit(1)


def _with_reader_flags() -> inspect.Signature:
    """Return the signature that typer reads, with a flag for each reader option."""
    signature = inspect.signature(ingest)
    *fixed, _ = signature.parameters.values()
    flags = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=typer.Option(None, metavar=option.metavar, help=option.help),
            annotation=option.type | None,
        )
        for name, option in OPTIONS.items()
    ]
    return signature.replace(parameters=[*fixed, *flags])


ingest.__signature__ = _with_reader_flags()  # type: ignore[attr-defined]


@contextmanager
def _observer() -> Iterator["Observer"]:
    from logpipe.ingestion.job import Observer

    if not sys.stderr.isatty():
        yield Observer(say, lambda done, total: raise_if_interrupted())
        return
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeElapsedColumn

    columns = ("Reading", BarColumn(), DownloadColumn(binary_units=True), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("", total=None)

        def advanced(done: int, total: int) -> None:
            raise_if_interrupted()
            progress.update(task, completed=done, total=total)

        yield Observer(say, advanced)


def _summarise(result: "IngestResult", db: Path | None, dry_run: bool) -> None:
    serious = [problem for problem in result.problems if problem["severity"] != "info"]
    serious.sort(key=lambda problem: problem["severity"] != "error")
    for problem in serious[:PROBLEMS_SHOWN]:
        line = f":{problem['line']}" if problem["line"] else ""
        times = f" ({problem['count']:,} times)" if problem["count"] > 1 else ""
        say(f"{problem['severity']}: {problem['path']}{line}: {problem['message']}{times}")
    if len(serious) > PROBLEMS_SHOWN:
        say(f"... and {len(serious) - PROBLEMS_SHOWN:,} more.")

    verb = "Would store" if dry_run else "Stored"
    if result.runs:
        sources = Counter(run["source"] for run in result.runs)
        kinds = ", ".join(f"{amount:,} {source}" for source, amount in sources.most_common())
        say(f"{verb} {counted(len(result.runs), 'run')} in {database_path(db)}: {kinds}.")
    facts = Counter(run["status"] for run in result.runs if run["status"] != "ok")
    facts["replacing an earlier reading"] = sum(run["replaced"] for run in result.runs)
    if +facts:
        say(f"Of these: {', '.join(f'{amount:,} {fact}' for fact, amount in (+facts).items())}.")
    if result.models:
        names = listed(result.models, SKIPPED_SHOWN)
        say(f"{verb} {counted(len(result.models), 'model')}: {names}.")
    if result.unchanged:
        say(f"Already stored: {counted(result.unchanged, 'recording')}.")
    if skipped := [problem["path"] for problem in result.problems if problem["code"] == "skipped"]:
        say(f"Skipped {counted(len(skipped), 'file')}: {listed(skipped, SKIPPED_SHOWN)}.")
    if not (result.runs or result.models or result.unchanged):
        way = "" if serious else " `logpipe ingest --help` lists the formats."
        say(f"error: no log was stored.{way}")
    if dry_run:
        return
    if serious or len(skipped) > SKIPPED_SHOWN:
        severities = Counter(problem["severity"] for problem in serious)
        tally = " and ".join(counted(amount, word) for word, amount in severities.items())
        say(f"{tally or 'For the full list'}: {command('problems', db)}")
    if result.runs or result.unchanged:
        say(f"Next: {command('report', db)}")
