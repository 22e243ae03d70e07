"""Decides whether a recording is new, and names its runs. `docs/ingest.md` has the rules."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count
from typing import Any

from logpipe.formats.registry import FORMATS
from logpipe.ingestion import digests
from logpipe.ingestion.discovery import Recording
from logpipe.model.runs import Run
from logpipe.store.catalogue import Fingerprint, StoredRecording, StoredRun

Labels = dict[str, str]
READERS_VERSION = 1 + sum(each.version - 1 for each in FORMATS)


@dataclass(slots=True, eq=False)
class Candidate:
    """A recording on disk, with the labels that its path and the flags give it."""

    recording: Recording
    labels: Labels
    files: list[Fingerprint] = field(init=False)
    digest: str = field(init=False)
    replaces: StoredRecording | None = None

    def __post_init__(self) -> None:
        self.files = [
            Fingerprint(place.location, file.size, file.digest or digests.of_file(file, file.size))
            for file, place in zip(self.recording.files, self.recording.places, strict=True)
        ]
        # All empty files have the same bytes, so only their paths tell them apart.
        parts = (file.digest if self.recording.size else file.location for file in self.files)
        if (owner := self.recording.owner) and owner.copies_count:
            parts = (file.digest + file.location for file in self.files)
        self.digest = digests.of_bytes("\n".join(sorted(parts)).encode())


def agree(one: Mapping[str, str], other: Mapping[str, str]) -> bool:
    return all(other.get(key, value) == value for key, value in one.items())


class LabelIndex:
    """Label sets, each with an owner. Thousands can share a digest, so look-ups must not scan."""

    def __init__(self) -> None:
        self._by_keys: dict[frozenset[str], dict[frozenset[tuple[str, str]], Any]] = {}

    def add(self, labels: Labels, owner: Any) -> None:
        self._by_keys.setdefault(frozenset(labels), {}).setdefault(frozenset(labels.items()), owner)

    def agreeing(self, labels: Labels) -> Iterator[Any]:
        for keys, owners in self._by_keys.items():
            if keys <= labels.keys():
                if (wanted := frozenset((key, labels[key]) for key in keys)) in owners:
                    yield owners[wanted]
            else:
                yield from (owner for pairs, owner in owners.items() if agree(labels, dict(pairs)))


class Ledger:
    """The stored recordings, kept current as an ingest adds to them."""

    def __init__(self, stored: Iterable[StoredRecording]) -> None:
        self._now = datetime.now(UTC).replace(tzinfo=None)
        self._by_digest: dict[str, LabelIndex] = defaultdict(LabelIndex)
        self._by_location: dict[str, list[StoredRecording]] = defaultdict(list)
        self._first_with: dict[str, StoredRecording] = {}
        self._relabelled: dict[str, list[StoredRecording]] = defaultdict(list)
        self._by_moment: dict[object, tuple[StoredRecording, str]] = {}
        self._names: set[str] = set()
        self._last_id = 0
        for recording in stored:
            self._index(recording)

    def find_unchanged(self, new: Candidate) -> StoredRecording | None:
        """The recording that already holds these bytes, under labels that do not conflict."""
        here = self._at_same_place(new)
        known = [
            each for each in here if new.digest in each.digests or set(new.files) < set(each.files)
        ]
        if new.digest in self._by_digest:
            known += self._by_digest[new.digest].agreeing(new.labels)
            known += self._relabelled.get(new.digest, ())
        return next((each for each in known if not _conflict(each, new.labels)), None)

    def find_prefix(self, new: Candidate) -> StoredRecording | None:
        """The recording that this one has grown from."""
        files = {
            mark.location: file for mark, file in zip(new.files, new.recording.files, strict=True)
        }

        def grew(old: Fingerprint) -> bool:
            file = files.get(old.location)
            return (
                file is not None
                and file.size >= old.size
                and digests.of_file(file, old.size) == old.digest
            )

        for each in reversed(self._at_same_place(new)):
            if not _conflict(each, new.labels) and all(map(grew, each.files)):
                return each
        return None

    def find_same_bytes(self, new: Candidate) -> StoredRecording | None:
        """A recording with the same bytes, whatever its labels."""
        return self._first_with.get(new.digest)

    def repeated(self, new: Candidate, runs: Sequence[Run]) -> list[str]:
        """Runs of other recordings that these repeat, as when an app's database has grown."""
        found = (self._by_moment.get(_moment(run, run.labels)) for run in runs)
        return [each[1] for each in found if each and each[0] is not new.replaces]

    def add_labels(self, stored: StoredRecording, labels: Labels) -> bool:
        """Give a recording the labels that it lacks. Returns whether there were any."""
        added = {key: value for key, value in labels.items() if key not in stored.given_labels}
        stored.given_labels |= added
        for run in stored.runs:
            run.labels |= added
        return bool(added)

    def record(
        self, new: Candidate, runs: Sequence[Run], options: dict[str, Any]
    ) -> StoredRecording:
        """Enter a recording that was read. One that it replaces hands on its names and labels."""
        stored = new.replaces or StoredRecording(
            self._last_id + 1, new.recording.path, [], [], {}, 0, {}
        )
        if not (new.digest in stored.digests and stored.files):  # a copy keeps the first's place
            stored.digests.insert(0, new.digest)
            stored.files = new.files
        stored.readers_version, stored.options = READERS_VERSION, options
        self.add_labels(stored, new.labels)
        before = {(run.source, run.part): run for run in stored.runs}
        stored.runs = []
        for part, run in enumerate(runs, 1):
            if old := before.get((run.source, part)):
                # Keep what the user set or unset; take the rest from the log anew.
                logged = {
                    k: v
                    for k, v in run.labels.items()
                    if k in old.labels or k not in old.log_labels
                }
                labels = logged | _set_by_user(stored, old)
                name, since = old.name, old.ingested_at
            else:
                labels = run.labels | stored.given_labels
                name = self._free_name(stored.path + (f"#{part}" if len(runs) > 1 else ""))
                since = self._now
            stored.runs.append(
                StoredRun(name, run.source, part, labels, run.labels, since, run.recorded_at)
            )
        self._index(stored)
        return stored

    def _at_same_place(self, new: Candidate) -> list[StoredRecording]:
        found = (each for file in new.files for each in self._by_location.get(file.location, ()))
        return list(dict.fromkeys(found))

    def _free_name(self, name: str) -> str:
        suffixed = (name if number == 1 else f"{name}~{number}" for number in count(1))
        free = next(each for each in suffixed if each not in self._names)
        self._names.add(free)
        return free

    def _index(self, stored: StoredRecording) -> None:
        self._last_id = max(self._last_id, stored.id)
        self._names.update(run.name for run in stored.runs)
        for run in stored.runs:
            # A moment alone proves nothing: the devices of a fleet can start together.
            if run.recorded_at and run.log_labels:
                self._by_moment.setdefault(_moment(run, run.log_labels), (stored, run.name))
        relabelled = any(not agree(stored.given_labels, run.labels) for run in stored.runs)
        for each in stored.digests:
            self._first_with.setdefault(each, stored)
            self._by_digest[each].add(stored.given_labels, stored)
            if relabelled:
                self._relabelled[each].append(stored)
        for file in stored.files:
            self._by_location[file.location].append(stored)


def is_stale(stored: StoredRecording, options: Mapping[str, Any]) -> bool:
    """Whether reading the same bytes again could give other results."""
    return stored.readers_version < READERS_VERSION or any(
        options.get(name) != value for name, value in stored.options.items()
    )


def _moment(run: Run | StoredRun, log_labels: Labels) -> object:
    return run.source, run.recorded_at, frozenset(log_labels.items())


def _set_by_user(stored: StoredRecording, run: StoredRun) -> Labels:
    return {
        key: value
        for key, value in run.labels.items()
        if key in stored.given_labels or run.log_labels.get(key) != value
    }


def _conflict(stored: StoredRecording, labels: Labels) -> bool:
    """A label conflicts if it is neither what the recording came with nor what it has now."""
    changed = {k: v for k, v in labels.items() if stored.given_labels.get(k) != v}
    if not stored.runs:
        return not agree(changed, stored.given_labels)
    return any(not agree(changed, _set_by_user(stored, run)) for run in stored.runs)
