"""The work that an executor is handed: read some recordings and frame them as one batch."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from logpipe.errors import LogpipeError, is_disk_full
from logpipe.formats import limits, registry
from logpipe.formats.api import CHUNK_BYTES, SMALL_BYTES, ParseContext
from logpipe.ingestion.recording import Recording
from logpipe.ingestion.repeats import fingerprints
from logpipe.ingestion.walk import unreadable
from logpipe.model.model_file import ModelFile
from logpipe.model.problems import Code, InputRejected, Problem
from logpipe.model.runs import Run
from logpipe.model.samples import SampleSink
from logpipe.store.batch import Batch, pack

MESSAGES_PER_CODE = 5  # more than that in one file are counted into the last
MESSAGE_LENGTH = 600
COMPANIONS = "companions"  # their digest is stored like an option, so a change is noticed
_BUGS = (Exception, pl.exceptions.PanicException)


class Request(NamedTuple):
    recording: Recording
    options: Mapping[str, Any]
    without: frozenset[int] = frozenset()  # parts that another recording holds


@dataclass
class Outcome:
    """What became of one recording."""

    runs: list[Run] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    parts: dict[int, str | None] = field(default_factory=dict)  # each run's number and fingerprint
    formats: dict[str, int] = field(default_factory=dict)  # those tried, and their versions
    options: dict[str, Any] = field(default_factory=dict)  # those of these formats
    skip_hint: str | None = None
    models: list[ModelFile] = field(default_factory=list)


def read_batch(
    requests: Sequence[Request],
    scratch: Path,
    samples: Path | None = None,
    mapper: Callable[..., Iterable[Any]] = map,
) -> tuple[list[Outcome], Batch]:
    outcomes = [_read(request, scratch, mapper) for request in requests]
    try:
        batch = pack([run for outcome in outcomes for run in outcome.runs], mapper)
    except _BUGS:
        outcomes = list(map(_if_storable, outcomes, (each.recording for each in requests)))
        batch = pack([run for outcome in outcomes for run in outcome.runs], mapper)
    if samples:
        batch.move_samples(samples, mapper)
    light = iter(batch.runs)  # the series travel in the frames alone
    return [replace(each, runs=[next(light) for _ in each.runs]) for each in outcomes], batch


def _read(request: Request, scratch: Path, mapper: Callable[..., Iterable[Any]]) -> Outcome:
    recording, options, without = request
    sink = SampleSink(scratch if recording.size > CHUNK_BYTES else None)
    try:
        files = recording.files
        if recording.size <= SMALL_BYTES:
            files = [file._replace(data=file.read()) for file in files]
        context = ParseContext(files, options, sink, mapper, companions=recording.companions)
        formats = registry.read(recording.owner, context)
        for run in context.runs:
            limits.NAMES.check(len(run.series))
        text = files[0] if len(files) == 1 else None
        parts = dict(enumerate(fingerprints(context.runs, text), 1))
        hint = None if context.runs else registry.skip_hint(files[0])
    except InputRejected as rejected:
        return _refused(rejected.problem, recording)
    except OSError as error:
        if is_disk_full(error):
            raise
        return _refused(unreadable(error), recording)
    except (BrokenExecutor, CancelledError, LogpipeError):
        raise
    except _BUGS as error:
        cause = f"{type(error).__name__}: {error}".partition("\n")[0]
        message = f"the reader failed ({cause}). {Code.INTERNAL_ERROR.remedy}"
        return _refused(Problem(Code.INTERNAL_ERROR, message), recording)
    runs = [run for part, run in enumerate(context.runs, 1) if part not in without]
    for run in runs:
        if run.status == "ok" and not (run.series or run.tensors or run.spans is not None):
            message = (
                "none of this run's records holds a measurement that logpipe stores. "
                f"{Code.EMPTY_RUN.remedy}"
            )
            run.cut_short(message, code=Code.EMPTY_RUN, line=run.line or None)
        run.problems = _merged(run.problems, recording.path)
    used = {option.name: options.get(option.name) for each in formats for option in each.options}
    if any(each.detect.companion for each in formats):
        used[COMPANIONS] = recording.companions_digest
    return Outcome(
        runs,
        _merged(context.problems, recording.path),
        parts={part: each for part, each in parts.items() if part not in without},
        formats={each.name: each.version for each in formats},
        options=used,
        skip_hint=hint,
        models=context.models,
    )


def _if_storable(outcome: Outcome, recording: Recording) -> Outcome:
    """Keep one recording's impossible number from costing the whole batch."""
    try:
        pack(outcome.runs)
    except _BUGS:
        message = f"it holds a number too large to be real. {Code.DAMAGED.remedy}"
        return _refused(Problem(Code.DAMAGED, message), recording)
    return outcome


def _refused(problem: Problem, recording: Recording) -> Outcome:
    return Outcome(problems=_merged([problem], recording.path))


def _merged(problems: Iterable[Problem], default_path: str) -> list[Problem]:
    """Return one row per message and file, with its first line and its count."""
    kinds: dict[tuple[str, Code], dict[str, Problem]] = {}
    for problem in problems:
        path = problem.path or default_path
        rows = kinds.setdefault((path, problem.code), {})
        message = problem.message
        if len(message) > MESSAGE_LENGTH:
            message = message[:MESSAGE_LENGTH] + "..."
        if message not in rows and len(rows) >= MESSAGES_PER_CODE:
            message = f"further {problem.code} problems were counted but not listed."
        if message in rows:
            rows[message].count += problem.count
        else:
            rows[message] = replace(problem, path=path, message=message)
    return [problem for rows in kinds.values() for problem in rows.values()]
