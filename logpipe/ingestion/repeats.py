"""Finds runs that an earlier recording already holds, as in a log that was appended to.

Equal timings alone can be chance, so a run is left out only with a second sign:

- its first line has the same time of day, or its log gives the same date;
- or the recording holds all the runs of an earlier one in order, and either goes on with further
  runs or is that file under its own or a rotated name.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import msgspec

from logpipe.formats.api import CHUNK_BYTES, File
from logpipe.ingestion import digests
from logpipe.model.runs import Run
from logpipe.model.series import Series
from logpipe.store.catalogue import StoredRecording

_DATED = "@"
_FIGURES = attrgetter("name", "n", "total", "mean", "min", "max", "p50", "per_pass", "values")
_TIME_OF_DAY = re.compile(rb"(?<![\d:])\d\d:\d\d:\d\d(?!\.\d{9} )")  # not GStreamer's own clock
_LINE_START = 120  # bytes that hold any prefix
_ROTATED = re.compile(r"(?:\.\d{1,3}|[.-]\d{4}-?\d\d-?\d\d|\.old|\.bak)?(?:\.(?:gz|zst|xz|bz2))?$")


def fingerprints(runs: Sequence[Run], file: File | None) -> list[str | None]:
    """Digest each run's figures and date. `file` is the text that the runs' lines count in.

    A run with no timings has no fingerprint: two builds can well dump the same arena.
    """
    starts = _line_starts(file, {run.line for run in runs}) if file else {}
    return [_fingerprint(run, starts.get(run.line, b"")) for run in runs]


def _fingerprint(run: Run, first_line: bytes) -> str | None:
    if not (run.recorded_at or any(series.unit in ("ms", "1/s") for series in run.series)):
        return None
    date = run.recorded_at or (_TIME_OF_DAY.search(first_line) and first_line.rstrip())
    figures = [(*_FIGURES(series), *_sample_figures(series)) for series in run.series]
    facts = (run.source, date, sorted(run.labels.items()), run.duration_ms, figures)
    data = msgspec.msgpack.encode(facts, enc_hook=float)
    return (_DATED if date else "") + digests.of_bytes(data)


def _sample_figures(series: Series) -> tuple[object, ...]:
    """Sum up a series' many samples, rounded so that the cuts between chunks do not show."""
    return (len(series.samples), f"{series.samples.total:.10g}") if series.samples else ()


def _line_starts(file: File, numbers: set[int]) -> dict[int, bytes]:
    """Read the first bytes of the lines with these numbers."""
    found: dict[int, bytes] = {}
    wanted = sorted(numbers - {0}, reverse=True)
    line = 1
    for start in range(0, file.size, CHUNK_BYTES):
        if not wanted:
            break
        data = file.read(start, start + CHUNK_BYTES + _LINE_START)
        last, at = line + data.count(b"\n", 0, CHUNK_BYTES), 0
        while wanted and wanted[-1] <= last:
            for _ in range(wanted[-1] - line):
                at = data.index(b"\n", at) + 1
            line = wanted.pop()
            found[line] = data[at : at + _LINE_START].partition(b"\n")[0]
        line = last
    return found


class RecordingRuns(NamedTuple):
    """A recording, with the fingerprints of the runs that are stored under it."""

    id: int
    location: str
    fingerprints: Sequence[str | None]

    @staticmethod
    def of(stored: StoredRecording) -> "RecordingRuns":
        location = stored.files[0].location if stored.files else ""
        return RecordingRuns(stored.id, location, [run.fingerprint for run in stored.runs])

    @property
    def log(self) -> str:
        """Its path, without what log rotation adds to a name."""
        folder, _, name = self.location.rpartition("/")
        return f"{folder}/{_ROTATED.sub('', name)}"


class RunIndex:
    """The stored runs by fingerprint, kept current as an ingest adds to them."""

    def __init__(self, holders: Iterable[RecordingRuns]) -> None:
        self._holders: dict[int, RecordingRuns] = {}
        self._dated: dict[str, int] = {}
        # By first fingerprint, then by all, then by log: a folder can hold thousands of equals.
        self._ids: dict[str, dict[tuple[str, ...], dict[str, list[int]]]] = defaultdict(dict)
        for holder in holders:
            self.add(holder)

    def add(self, holder: RecordingRuns) -> None:
        """Enter a recording, in place of any with its id."""
        if old := self._holders.pop(holder.id, None):
            self._equals(old).remove(old.id)
            for each in old.fingerprints:
                if self._dated.get(str(each)) == old.id:
                    del self._dated[str(each)]
        if known := list(filter(None, holder.fingerprints)):
            self._holders[holder.id] = holder
            self._equals(holder).append(holder.id)
            for each in known:
                if each.startswith(_DATED):
                    self._dated.setdefault(each, holder.id)

    def find(self, new: RecordingRuns) -> dict[int, int]:
        """Map each part of `new` that is already stored, counting from 1, to its holder's id."""
        parts = [part for part, each in enumerate(new.fingerprints, 1) if each]
        own = tuple(filter(None, new.fingerprints))
        found: dict[int, int] = {}
        while len(found) < len(own) and (old := min(self._held(new, own, len(found)), default=())):
            id_, count = old
            found |= dict.fromkeys(parts[len(found) :][:count], id_)
        for part, each in zip(parts, own, strict=True):
            if self._dated.get(each, new.id) != new.id:
                found[part] = self._dated[each]
        return found

    def _equals(self, holder: RecordingRuns) -> list[int]:
        """Give the list of the recordings of this log that hold the same runs."""
        own = tuple(filter(None, holder.fingerprints))
        return self._ids[own[0]].setdefault(own, {}).setdefault(holder.log, [])

    def _held(
        self, new: RecordingRuns, own: tuple[str, ...], start: int
    ) -> Iterator[tuple[int, int]]:
        """Yield the id and run count of earlier recordings that `own` repeats from `start` on."""
        for held, logs in self._ids.get(own[start], {}).items():
            if own[start : start + len(held)] == held:
                goes_on = len(held) < len(own)
                ids = chain.from_iterable(logs.values()) if goes_on else logs.get(new.log, ())
                yield from ((id_, len(held)) for id_ in ids if id_ < new.id)
