"""The timed samples as one trace file, with an account of what is not in it."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from logpipe.defaults import PathLike
from logpipe.errors import LogpipeError
from logpipe.exporting import destination, timeline
from logpipe.exporting.chrome_trace import HEADER, Trace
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
    with open_read_only(db) as database, destination.explained(out):
        runs = selected(database, where)
        target = destination.located(out, database)
        if target.is_dir():
            raise LogpipeError(f"{out} is a folder. Name a file, such as {out / 'trace.json'}.")
        destination.check_replaceable(target, _is_ours)
        with destination.drafts(target.parent, database) as drafts:
            series = timeline.plan(database, runs)
            draft = drafts / "trace.json"
            with draft.open("w", encoding="utf-8", newline="\n") as stream:
                trace = Trace(stream, series)
                trace.write(timeline.events(database))
            shown = {each.run for each in series if each.role in ("slice", "counter")}
            written = trace.slices + trace.counter_values
            notes = _not_timed(database, runs, series) + _not_as_logged(series, written)
            if not written:
                raise LogpipeError(
                    f"there is nothing to put on a timeline, so {out} was not written. "
                    f"{' '.join(notes) or 'The database has no runs.'} "
                    "`logpipe export parquet` takes every kind of run."
                )
            draft.replace(target)
    return Exported(len(shown), trace.slices, trace.counter_values, notes)


def _not_timed(database: Database, runs: str, series: list[timeline.TimedSeries]) -> list[str]:
    timed: Counter[str] = Counter()
    for each in series:
        timed[each.run] += each.samples
    stored = database.execute(
        "SELECT run, coalesce(sum(samples), 0) FROM runs LEFT JOIN measures USING (run) "
        f"WHERE {runs} GROUP BY run ORDER BY run"
    )
    notes = []
    if absent := [run for run, _ in stored if run not in timed]:
        some = listed(absent, _NAMES_SHOWN)
        notes.append(f"Left out {counted(len(absent), 'run')} with no clock: {some}.")
    if untimed := sum(samples - timed[run] for run, samples in stored if run in timed):
        notes.append(f"Left out {counted(untimed, 'sample')} with no clock from the other runs.")
    return notes


def _not_as_logged(series: list[timeline.TimedSeries], written: int) -> list[str]:
    notes = []
    if pads := [each for each in series if each.role == "pad"]:
        notes.append(
            f"Left out {counted(sum(each.samples for each in pads), 'sample')} of pads, which "
            f"would bury the slices: {', '.join(sorted({each.metric for each in pads}))}."
        )
    planned = [each for each in series if each.role in ("slice", "counter")]
    if too_far := sum(each.samples for each in planned) - written:
        notes.append(
            f"Left out {counted(too_far, 'sample')} that would make the trace longer than "
            f"{timeline.LONGEST_DAYS} days."
        )
    if sampled := {e.run for e in planned if e.role == "counter" and e.metric == "time"}:
        notes.append(
            f"Times are counters, not slices, in {counted(len(sampled), 'run')} whose log only "
            f"samples them: {listed(sorted(sampled), _NAMES_SHOWN)}."
        )
    if moved := {each.run for each in planned if each.origin_ms}:
        notes.append(
            f"Moved the clock of {counted(len(moved), 'run')} to begin at 0: "
            f"{listed(sorted(moved), _NAMES_SHOWN)}."
        )
    return notes


def _is_ours(stream: BinaryIO) -> bool:
    return stream.read(len(HEADER)) == HEADER.encode()
