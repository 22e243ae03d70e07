"""The work that an executor is handed: read some recordings and frame them as one batch."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from logpipe.errors import LogpipeError, is_disk_full
from logpipe.formats import limits, registry
from logpipe.formats.api import CHUNK_BYTES, ParseContext
from logpipe.ingestion.discovery import Recording, unreadable
from logpipe.model.problems import Code, InputRejected, Problem
from logpipe.model.runs import Run
from logpipe.model.samples import SampleSink
from logpipe.store.batch import Batch, pack

MESSAGES_PER_CODE = 5  # more than that in one file are counted into the last
MESSAGE_LENGTH = 600
_BUGS = (Exception, pl.exceptions.PanicException)


@dataclass
class Outcome:
    """What became of one recording."""

    runs: list[Run] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    options_used: dict[str, Any] = field(default_factory=dict)
    timed: bool = False  # it holds times, which two real runs never have in common
    skip_hint: str | None = None
    models: list[Any] = field(default_factory=list)


def read_batch(
    recordings: Sequence[Recording],
    options: Mapping[str, Any],
    scratch: Path,
    mapper: Callable[..., Iterable[Any]] = map,
) -> tuple[list[Outcome], Batch]:
    outcomes = [_read(recording, options, scratch, mapper) for recording in recordings]
    try:
        batch = pack([run for outcome in outcomes for run in outcome.runs], mapper)
    except _BUGS:
        outcomes = list(map(_if_storable, outcomes, recordings))
        batch = pack([run for outcome in outcomes for run in outcome.runs], mapper)
    light = iter(batch.runs)  # the series travel in the frames alone
    return [replace(each, runs=[next(light) for _ in each.runs]) for each in outcomes], batch


def _read(
    recording: Recording,
    options: Mapping[str, Any],
    scratch: Path,
    mapper: Callable[..., Iterable[Any]],
) -> Outcome:
    sink = SampleSink(scratch if recording.size > CHUNK_BYTES else None)
    context = ParseContext(recording.files, options, sink, mapper, companions=recording.companions)
    try:
        formats = registry.read(recording.owner, context)
        for run in context.runs:
            limits.NAMES.check(len(run.series))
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
    for run in context.runs:
        run.problems = _merged(run.problems, recording.path)
    timed = any(series.unit == "ms" for run in context.runs for series in run.series)
    problems = _merged(context.problems, recording.path)
    used = {option.name: options.get(option.name) for each in formats for option in each.options}
    hint = None if context.runs else registry.skip_hint(recording.files[0])
    return Outcome(context.runs, problems, used, timed, hint, context.models)


def _if_storable(outcome: Outcome, recording: Recording) -> Outcome:
    """Keeps one recording's impossible number from costing the whole batch."""
    try:
        pack(outcome.runs)
    except _BUGS:
        message = f"it holds a number too large to be real. {Code.DAMAGED.remedy}"
        return _refused(Problem(Code.DAMAGED, message), recording)
    return outcome


def _refused(problem: Problem, recording: Recording) -> Outcome:
    return Outcome(problems=_merged([problem], recording.path))


def _merged(problems: Iterable[Problem], default_path: str) -> list[Problem]:
    """One row per message and file, with its first line and its count."""
    kinds: dict[tuple[str, Code], dict[str, Problem]] = {}
    for problem in problems:
        path = problem.path or default_path
        rows = kinds.setdefault((path, problem.code), {})
        message = problem.message
        if len(message) > MESSAGE_LENGTH:
            message = message[:MESSAGE_LENGTH] + "..."
        if message not in rows and len(rows) >= MESSAGES_PER_CODE:
            message = "more of this kind."
        if message in rows:
            rows[message].count += problem.count
        else:
            rows[message] = replace(problem, path=path, message=message)
    return [problem for rows in kinds.values() for problem in rows.values()]
