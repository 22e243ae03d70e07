"""Decides whether a recording is new, and names its runs. `docs/ingest.md` has the rules."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count
from typing import Any

from logpipe.ingestion import digests
from logpipe.ingestion.recording import Recording
from logpipe.ingestion.staleness import READERS_VERSION
from logpipe.ingestion.tasks import Outcome
from logpipe.model.problems import Problem
from logpipe.store.catalogue import StoredFile, StoredRecording, StoredRun

Labels = dict[str, str]


@dataclass(slots=True, eq=False)
class Candidate:
    """A recording on disk, with the labels that its path and the flags give it."""

    recording: Recording
    labels: Labels
    problems: list[Problem]  # of its path
    options: dict[str, Any]

    files: list[StoredFile] = field(init=False)
    digest: str = field(init=False)
    # Once it is to be read:
    id: int = 0
    replaces: StoredRecording | None = None
    continues: StoredRecording | None = None  # holds its first bytes, under other labels
    # Once it is settled:
    holders: list[StoredRecording] = field(default_factory=list)  # where its runs are stored
    refused: bool = False

    def __post_init__(self) -> None:
        self.files = [
            StoredFile(place.location, file.size, str(file.digest))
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
        self.by_id: dict[int, StoredRecording] = {}
        self._names: set[str] = set()
        self._last_id = 0
        for recording in stored:
            self._index(recording)

    def find_unchanged(self, new: Candidate) -> StoredRecording | None:
        """Find the recording that already holds these bytes, under labels that do not conflict."""
        here = self._at_same_place(new)
        known = [
            each for each in here if new.digest in each.digests or set(new.files) < set(each.files)
        ]
        if new.digest in self._by_digest:
            known += self._by_digest[new.digest].agreeing(new.labels)
            known += self._relabelled.get(new.digest, ())
        return next((each for each in known if not _conflict(each, new.labels)), None)

    def prepare(self, new: Candidate, same: StoredRecording | None) -> None:
        """Tie a recording that is to be read to the stored one that it repeats or grew from."""
        earlier = sorted(self._at_same_place(new), key=lambda each: each.id, reverse=True)
        agreeing = (each for each in earlier if not _conflict(each, new.labels))
        new.replaces = same or next((each for each in agreeing if _grew(each, new)), None)
        if new.replaces:
            new.id, new.options = new.replaces.id, new.replaces.options | new.options
        else:
            new.id = self._last_id = self._last_id + 1
        last = next((each for each in earlier if each.id < new.id), None)
        new.continues = last if last and last.runs and _grew(last, new) else None

    def find_same_bytes(self, new: Candidate) -> StoredRecording | None:
        """Find a recording with the same bytes, whatever its labels."""
        return self._first_with.get(new.digest)

    def add_labels(self, stored: StoredRecording, labels: Labels) -> bool:
        """Give a recording the labels that it lacks. Return whether there were any."""
        added = {key: value for key, value in labels.items() if key not in stored.given_labels}
        stored.given_labels |= added
        for run in stored.runs:
            run.labels |= added
        return bool(added)

    def record(self, new: Candidate, outcome: Outcome) -> StoredRecording:
        """Enter a recording that was read. One that it replaces hands on its names and labels."""
        stored = new.replaces or StoredRecording(new.id, new.recording.path, [], [], {}, 0, {})
        grew = new.digest not in stored.digests
        if grew:  # a copy keeps the first's place
            stored.digests.insert(0, new.digest)
            stored.files = new.files
        if grew or not stored.modified_at:
            stored.modified_at = new.recording.modified_at
        stored.readers_version, stored.formats = READERS_VERSION, outcome.formats
        stored.options, stored.models = outcome.options, outcome.models
        if grew and len(outcome.runs) > len(stored.runs):  # new labels are for the new runs only
            stored.given_labels = new.labels | stored.given_labels
        else:
            self.add_labels(stored, new.labels)
        before = {(run.source, run.part): run for run in stored.runs}
        stored.runs = []
        for (part, fingerprint), run in zip(outcome.parts.items(), outcome.runs, strict=True):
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
                number = f"#{part}" if part > 1 or len(outcome.runs) > 1 else ""
                name, since = self._free_name(stored.path + number), self._now
            stored.runs.append(
                StoredRun(
                    name, run.source, part, labels, run.labels, since, run.recorded_at, fingerprint
                )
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
        self.by_id[stored.id] = stored
        relabelled = any(not agree(stored.given_labels, run.labels) for run in stored.runs)
        for each in stored.digests:
            self._first_with.setdefault(each, stored)
            self._by_digest[each].add(stored.given_labels, stored)
            if relabelled:
                self._relabelled[each].append(stored)
        for file in stored.files:
            self._by_location[file.location].append(stored)


def _grew(stored: StoredRecording, new: Candidate) -> bool:
    """Tell whether each stored file is the start of the file that now lies in its place."""
    files = {mark.location: file for mark, file in zip(new.files, new.recording.files, strict=True)}
    return all(
        (file := files.get(old.location))
        and file.size >= old.size
        and digests.of_files([file._replace(size=old.size)]) == [old.digest]
        for old in stored.files
    )


def _set_by_user(stored: StoredRecording, run: StoredRun) -> Labels:
    return {
        key: value
        for key, value in run.labels.items()
        if key in stored.given_labels or run.log_labels.get(key) != value
    }


def _conflict(stored: StoredRecording, labels: Labels) -> bool:
    """Tell whether a label is neither what the recording came with nor what it has now."""
    changed = {k: v for k, v in labels.items() if stored.given_labels.get(k) != v}
    if not stored.runs:
        return not agree(changed, stored.given_labels)
    return any(not agree(changed, _set_by_user(stored, run)) for run in stored.runs)
