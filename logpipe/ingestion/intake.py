"""Chooses the recordings to read, and settles what was read with the ledger and the writer."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from logpipe.ingestion.identity import Candidate, LabelIndex, Ledger
from logpipe.ingestion.job import IngestResult, Job
from logpipe.ingestion.recording import Recording
from logpipe.ingestion.repeats import RecordingRuns, RunIndex
from logpipe.ingestion.staleness import READERS_VERSION, is_stale
from logpipe.ingestion.tasks import COMPANIONS, Outcome, Request, read_batch
from logpipe.ingestion.walk import Notes
from logpipe.model.labels import format_labels
from logpipe.model.problems import Code, Problem
from logpipe.store.batch import Batch
from logpipe.store.catalogue import StoredRecording
from logpipe.store.writer import Writer
from logpipe.text import counted


class Intake:
    def __init__(
        self, job: Job, ledger: Ledger, notes: Notes, writer: Writer | None, scratch: Path
    ) -> None:
        self.result = IngestResult()
        self.still_current: list[int] = []  # ids of recordings that newer formats leave as they are
        self.samples = writer.samples_folder if writer else None
        self._job = job
        self._ledger = ledger
        self._runs = RunIndex(map(RecordingRuns.of, ledger.by_id.values()))
        self._notes = notes
        self._writer = writer
        self._scratch = scratch
        self._digests_without_runs: set[str] = set()
        self._fresh: set[StoredRecording] = set()  # read by this ingest
        self._bytes: Counter[str] = Counter()

    def candidate(self, recording: Recording) -> Candidate:
        options = dict(self._job.options)
        if recording.companions:
            options[COMPANIONS] = recording.companions_digest
        return Candidate(recording, *self._job.labeller.labels(recording), options)

    def choose(self, candidates: Iterable[Candidate]) -> tuple[list[Candidate], list[Candidate]]:
        """Settle those that are stored. Return those to read, and copies that must wait."""
        to_read, later, relabelled = [], [], []
        pending: dict[str, LabelIndex] = defaultdict(LabelIndex)
        for new in candidates:
            if new.digest not in self._digests_without_runs and any(
                pending[new.digest].agreeing(new.labels)
            ):
                later.append(new)
                continue
            same = self._ledger.find_unchanged(new)
            if same and not self._must_read_again(same, new):
                if self._ledger.add_labels(same, new.labels):
                    relabelled.append(same)
                self._already_stored(same, new)
                continue
            self._ledger.prepare(new, same)
            pending[new.digest].add(new.labels, new)
            to_read.append(new)
        if self._writer and relabelled:
            self._writer.relabel(list(dict.fromkeys(relabelled)))
        self._bytes["total"] += sum(each.recording.size for each in to_read)
        self._job.observer.advanced(self._bytes["done"], self._bytes["total"])
        return to_read, later

    def store(self, group: Sequence[Candidate], outcomes: Sequence[Outcome], batch: Batch) -> None:
        self._bytes["done"] += sum(new.recording.size for new in group)
        self._job.observer.advanced(self._bytes["done"], self._bytes["total"])
        repeats = [self._find_repeats(*pair) for pair in zip(group, outcomes, strict=True)]
        if any(repeats):  # seldom, so reading again is simpler than taking the batch apart
            requests = [
                Request(new.recording, new.options, frozenset(parts))
                for new, parts in zip(group, repeats, strict=True)
            ]
            outcomes, batch = read_batch(requests, self._scratch, self.samples)
        recordings = []
        for new, outcome, repeated in zip(group, outcomes, repeats, strict=True):
            told = self._repeat_problems(new, repeated.values())
            if outcome.runs or outcome.models:
                problems = (
                    outcome.problems + new.problems + (told or self._copy_problems(new, outcome))
                )
                recordings.append((self._record(new, outcome, problems), problems))
            elif told:
                self.result.unchanged += 1
                for problem in told:
                    self._notes.add(new.recording.places[0], problem)
            else:
                self._no_run(new, outcome)
        if self._writer and recordings:
            self._writer.write(batch, recordings)

    def report(self, problems: Iterable[Problem], run: str | None = None) -> None:
        self.result.problems += [{"run": run, **problem.row()} for problem in problems]

    def _record(self, new: Candidate, outcome: Outcome, problems: list[Problem]) -> StoredRecording:
        stored = self._ledger.record(new, outcome)
        new.holders.append(stored)
        self._fresh.add(stored)
        self.report(problems)
        self.result.models += [stored.path] if outcome.models else []
        for named, run in zip(stored.runs, outcome.runs, strict=True):
            self.report(run.problems, named.name)
            self.result.runs.append(
                {
                    "run": named.name,
                    "source": run.source,
                    "status": run.status,
                    "labels": named.labels,
                    "replaced": new.replaces is not None,
                }
            )
        return stored

    def _must_read_again(self, same: StoredRecording, new: Candidate) -> bool:
        # Never from a shorter copy of a log that has since grown: that would lose its end.
        if same.digests[0] != new.digest or same in self._fresh:
            return False
        if self._job.force or is_stale(same, new.recording, new.options):
            return True
        if same.readers_version != READERS_VERSION:
            self.still_current.append(same.id)
        return False

    def _already_stored(self, same: StoredRecording, new: Candidate) -> None:
        self.result.unchanged += 1
        new.holders.append(same)
        elsewhere = not {file.location for file in same.files} & {f.location for f in new.files}
        if same.runs and elsewhere:
            message = (
                f"has the same bytes as the run {same.runs[0].name}, so it was not stored again. "
                "A copy is not a repeat."
            )
            problem = Problem(Code.DUPLICATE, message, new.recording.path)
            self._notes.add(new.recording.places[0], problem)

    def _no_run(self, new: Candidate, outcome: Outcome) -> None:
        self._digests_without_runs.add(new.digest)
        places = new.recording.places
        for problem in outcome.problems:
            if places[0].by_name and problem.code.severity != "error":
                problem = replace(problem, code=Code.UNRECOGNISED)
            new.refused |= problem.code.severity == "error"
            self._notes.add(places[0], problem)
        if not outcome.problems:
            new.refused = places[0].by_name
            for place in places:
                self._notes.skip(place, outcome.skip_hint or "holds no log that logpipe reads")

    def _find_repeats(self, new: Candidate, outcome: Outcome) -> dict[int, int]:
        """Map each part of the recording that is already stored to the id of its recording."""
        holder = RecordingRuns(new.id, new.files[0].location, list(outcome.parts.values()))
        found = self._runs.find(holder)
        # The bytes show it too, even where the stored runs came from an older reader.
        if (earlier := new.continues) and (last := earlier.runs[-1].part) < len(outcome.parts):
            found = {part: earlier.id for part in range(1, last + 1) if outcome.parts[part]} | found
        kept = [each for part, each in outcome.parts.items() if part not in found]
        if outcome.runs:
            self._runs.add(holder._replace(fingerprints=kept))
        return found

    def _repeat_problems(self, new: Candidate, ids: Iterable[int]) -> list[Problem]:
        counts = Counter(ids)
        holders = [self._ledger.by_id[each] for each in counts if each in self._ledger.by_id]
        if not holders:
            return []
        new.holders += holders
        run = holders[-1].runs[-1]
        labels = f" ({format_labels(run.labels)})" if run.labels else ""
        message = (
            f"repeats {counted(counts.total(), 'run')} already stored, such as {run.name}{labels}. "
            "A run is stored once, under its first labels; `logpipe label` changes them."
        )
        return [Problem(Code.REPEATED_RUNS, message, new.recording.path)]

    def _copy_problems(self, new: Candidate, outcome: Outcome) -> list[Problem]:
        """Warn of a copy that was filed elsewhere under other labels."""
        twin = self._ledger.find_same_bytes(new)
        if not (twin and twin.runs and any(outcome.parts.values())) or twin is new.replaces:
            return []
        message = (
            f"has the same timings as the run {twin.runs[0].name} "
            f"({format_labels(twin.runs[0].labels)}) "
            "under other labels, and both are stored. To correct a label, use `logpipe label`, "
            "and remove the spare run with `logpipe forget`."
        )
        return [Problem(Code.SAME_TIMINGS, message, new.recording.path)]
