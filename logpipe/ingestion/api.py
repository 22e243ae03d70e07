"""`logpipe.ingest`: its arguments and its result. It loads fast, so that workers start early."""

import inspect
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from logpipe.defaults import STANDARD_INPUT, WAIT_SECONDS, PathLike, database_path
from logpipe.errors import LogpipeError, UsageError
from logpipe.formats.options import OPTIONS, checked_options
from logpipe.ingestion.executors import POOL_FROM_FILES, WorkerPool
from logpipe.ingestion.job import IngestResult, Job, Observer
from logpipe.ingestion.layout import Labeller
from logpipe.ingestion.walk import Walk
from logpipe.model.labels import checked_labels


def ingest(
    *paths: PathLike,
    db: PathLike | None = None,
    labels: Mapping[str, str] | None = None,
    layout: str | None = None,
    dry_run: bool = False,
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    samples: PathLike | None = None,
    wait: float = WAIT_SECONDS,
    _observer: Observer | None = None,
    **options: Any,
) -> IngestResult:
    """Read files, folders and archives into the database, as `logpipe ingest` does.

    A bad file raises nothing: the others are stored, and the result lists its problem.
    """
    names = [os.fspath(path) for path in paths]
    for name in names:
        if name != STANDARD_INPUT and not os.path.exists(name):
            raise LogpipeError(f"{name} does not exist. Check the path.")
    if jobs is not None and jobs < 1:
        raise UsageError("jobs must be 1 or more.")
    job = Job(
        paths=names,
        database=database_path(db),
        labeller=Labeller(checked_labels(labels or {}), layout),
        options=checked_options(options),
        dry_run=dry_run,
        force=force,
        wait=wait,
        observer=_observer or Observer(),
        samples=None if samples is None else Path(samples),
    )
    own = [f"{job.database}{suffix}" for suffix in ("", ".wal", ".scratch")]
    walk = Walk(excluded={os.path.realpath(path) for path in own})
    walk.add(name for name in names if name != STANDARD_INPUT)
    with WorkerPool(jobs, None if dry_run else scheduler) as pool:
        if sum(map(len, walk.folders.values())) >= POOL_FROM_FILES:
            pool.start_processes()
        from logpipe.ingestion import pipeline

        return pipeline.run(job, walk, pool)


def _with_reader_options() -> inspect.Signature:
    """Return the signature with each reader option in place of `**options`, for `help()`."""
    signature = inspect.signature(ingest)
    *fixed, _ = signature.parameters.values()
    keyword = inspect.Parameter.KEYWORD_ONLY
    options = [
        inspect.Parameter(name, keyword, default=None, annotation=option.type | None)
        for name, option in OPTIONS.items()
    ]
    return signature.replace(parameters=[*fixed, *options])


ingest.__signature__ = _with_reader_options()  # type: ignore[attr-defined]
