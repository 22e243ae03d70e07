"""Spans and timed samples as one trace file, with an account of what is not in it."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from logpipe.defaults import PathLike
from logpipe.errors import LogpipeError
from logpipe.exporting import destination, timeline
from logpipe.exporting.chrome_trace import HEADER, TraceWriter
from logpipe.exporting.timeline import TimedRun, TimedSeries
from logpipe.files import replacing
from logpipe.store.database import Database, open_read_only
from logpipe.store.selection import Where, selected
from logpipe.text import counted, listed

_NAMES_SHOWN = 3


@dataclass(frozen=True)
class Exported:
    runs: int
    slices: int
    counter_values: int
    notes: list[str]  # what was left out, or is not shown as the log has it


def export(out: Path, *, db: PathLike | None, where: Where | None) -> Exported:
    with open_read_only(db) as database, destination.naming_errors(out):
        chosen = selected(database, where)
        target = destination.resolve(out, database)
        if target.is_dir():
            raise LogpipeError(f"{out} is a folder. Name a file, such as {out / 'trace.json'}.")
        destination.check_replaceable(target, _is_ours)
        with destination.spilling_to(target.parent, database), replacing(target) as draft:
            runs, series = timeline.plan(database, chosen)
            with draft.open("w", encoding="utf-8", newline="\n") as stream:
                trace = TraceWriter(stream)
                trace.write(runs, timeline.slices(database), timeline.counter_values(database))
            written = trace.slices + trace.counter_values
            notes = _not_timed(database, chosen, runs, series)
            notes += _not_as_logged(runs, series, written)
            if not written:
                raise LogpipeError(
                    f"there is nothing to put on a timeline, so {out} was not written. "
                    f"{' '.join(notes) or 'The database has no runs.'} "
                    "`logpipe export parquet` takes every kind of run."
                )
    return Exported(len(runs), trace.slices, trace.counter_values, notes)


def _not_timed(
    database: Database, chosen: str, runs: list[TimedRun], series: list[TimedSeries]
) -> list[str]:
    timed = Counter({each.run: 0 for each in runs})
    for each in series:
        timed[each.run] += each.timed
    stored = database.execute(
        "SELECT run, coalesce(sum(samples), 0) FROM runs LEFT JOIN measures USING (run) "
        f"WHERE {chosen} GROUP BY run ORDER BY run"
    )
    notes = []
    if absent := [run for run, _ in stored if run not in timed]:
        some = listed(absent, _NAMES_SHOWN)
        notes.append(f"Left out {counted(len(absent), 'run')} with no clock: {some}.")
    if untimed := sum(samples - timed[run] for run, samples in stored if run in timed):
        notes.append(f"Left out {counted(untimed, 'sample')} with no clock from the other runs.")
    return notes


def _not_as_logged(runs: list[TimedRun], series: list[TimedSeries], written: int) -> list[str]:
    notes = []
    if pads := [each for each in series if each.role == "pad"]:
        notes.append(
            f"Left out {counted(sum(each.timed for each in pads), 'sample')} of pads, which "
            f"would bury the slices: {', '.join(sorted({each.metric for each in pads}))}."
        )
    if too_far := sum(each.events for each in runs) - written:
        notes.append(
            f"Left out {counted(too_far, 'sample')} that would make the trace longer than "
            f"{timeline.LONGEST_DAYS} days."
        )
    times = (each for each in series if each.metric == "time" and each.kind != "queue")
    if sampled := {each.run for each in times if each.role == "counter"}:
        notes.append(
            f"Times are counters, not slices, in {counted(len(sampled), 'run')} whose log does "
            f"not say when each call ran: {listed(sorted(sampled), _NAMES_SHOWN)}."
        )
    if moved := [each.run for each in runs if each.origin_ms]:
        notes.append(
            f"Moved the clock of {counted(len(moved), 'run')} to begin at 0: "
            f"{listed(moved, _NAMES_SHOWN)}."
        )
    return notes


def _is_ours(stream: BinaryIO) -> bool:
    return stream.read(len(HEADER)) == HEADER.encode()
