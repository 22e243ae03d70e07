"""The steps of an ingest: find, label, tell new from old, read, store."""

import os
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from logpipe.ingestion import scheduling
from logpipe.ingestion.discovery import Discovery, unreadable
from logpipe.ingestion.executors import WorkerPool
from logpipe.ingestion.identity import Candidate, LabelIndex, Ledger, is_stale
from logpipe.ingestion.job import IngestResult, Job
from logpipe.ingestion.tasks import Outcome
from logpipe.model.labels import format_labels
from logpipe.model.problems import Code, InputRejected, Problem
from logpipe.store import catalogue
from logpipe.store.batch import Batch
from logpipe.store.catalogue import StoredRecording
from logpipe.store.database import open_for_writing, open_read_only, scratch_folder
from logpipe.store.writer import Writer


def run(job: Job, readers: WorkerPool) -> IngestResult:
    # The readers stop first, as they write to the scratch folder.
    with _destination(job) as (writer, stored, scratch), closing(readers):
        own = {os.path.realpath(f"{job.database}{suffix}") for suffix in ("", ".wal", ".scratch")}
        found = Discovery(scratch, excluded=own)
        found.search(job.paths)
        ingest = _Ingest(job, found, Ledger(stored), writer)
        candidates = ingest.fingerprint()
        while candidates:
            to_read, candidates = ingest.choose(candidates)
            if to_read:
                executor, width = readers.executor([each.recording for each in to_read], scratch)
                for read in scheduling.read_all(to_read, job.options, scratch, executor, width):
                    ingest.store(*read)
        return ingest.finish()


@contextmanager
def _destination(job: Job) -> Iterator[tuple[Writer | None, list[StoredRecording], Path]]:
    """The writer, what is already stored, and a scratch folder."""
    path = job.database
    if job.dry_run:
        stored = []
        if path.exists():
            with open_read_only(path) as database:
                stored = catalogue.load(database)
        with tempfile.TemporaryDirectory(prefix="logpipe-") as folder:
            yield None, stored, Path(folder)
        return
    with open_for_writing(
        path, create=True, wait=job.wait, on_wait=job.observer.waiting
    ) as database:
        # Beside the database, as /tmp is often small. We hold the lock, so whatever lies there
        # was left by an ingest that was killed.
        scratch = scratch_folder(path).absolute()
        try:
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir(exist_ok=True)
            yield Writer(database, scratch), catalogue.load(database), scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


class _Ingest:
    """The state of one ingest."""

    def __init__(self, job: Job, found: Discovery, ledger: Ledger, writer: Writer | None) -> None:
        self._job = job
        self._found = found
        self._ledger = ledger
        self._writer = writer
        self._result = IngestResult()
        self._path_problems: dict[Candidate, list[Problem]] = {}
        self._digests_without_runs: set[str] = set()  # digests that gave no run
        self._fresh: set[StoredRecording] = set()  # read by this ingest
        self._bytes: Counter[str] = Counter()

    def fingerprint(self) -> list[Candidate]:
        for recording in self._found.recordings:
            labels, problems = self._job.labeller.labels(recording)
            try:
                self._path_problems[Candidate(recording, labels)] = problems
            except InputRejected as rejected:
                self._found.note(recording.places[0], rejected.problem)
            except OSError as error:
                self._found.note(recording.places[0], unreadable(error))
        return list(self._path_problems)

    def choose(self, candidates: Iterable[Candidate]) -> tuple[list[Candidate], list[Candidate]]:
        """Settle those that are stored. Returns those to read, and copies that must wait."""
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
            try:
                new.replaces = same or self._ledger.find_prefix(new)
            except (OSError, InputRejected):
                new.replaces = None  # reading it will say why
            pending[new.digest].add(new.labels, new)
            to_read.append(new)
        if self._writer and relabelled:
            self._writer.relabel(list(dict.fromkeys(relabelled)))
        self._bytes["total"] += sum(each.recording.size for each in to_read)
        self._job.observer.advanced(self._bytes["done"], self._bytes["total"])
        return to_read, later

    def store(self, group: Sequence[Candidate], outcomes: Sequence[Outcome], batch: Batch) -> None:
        recordings = []
        for new, outcome in zip(group, outcomes, strict=True):
            self._bytes["done"] += new.recording.size
            if not (outcome.runs or outcome.models):
                self._no_run(new, outcome)
                continue
            problems = (
                outcome.problems + self._path_problems[new] + self._same_timings(new, outcome)
            )
            stored = self._ledger.record(new, outcome.runs, outcome.options_used)
            stored.models = outcome.models
            self._result.models += [stored.path] if outcome.models else []
            self._fresh.add(stored)
            recordings.append((stored, problems))
            self._report(problems)
            for named, run in zip(stored.runs, outcome.runs, strict=True):
                self._report(run.problems, named.name)
                self._result.runs.append(
                    {
                        "run": named.name,
                        "source": run.source,
                        "status": run.status,
                        "labels": named.labels,
                        "replaced": new.replaces is not None,
                    }
                )
        if self._writer and recordings:
            self._writer.write(batch, recordings)
        self._job.observer.advanced(self._bytes["done"], self._bytes["total"])

    def finish(self) -> IngestResult:
        if self._writer:
            self._writer.replace_notes(sorted(self._found.seen), self._found.notes)
        self._report(problem for _, problem in self._found.notes)
        return self._result

    def _must_read_again(self, same: StoredRecording, new: Candidate) -> bool:
        # Never from a shorter copy of a log that has since grown: that would lose its end.
        current = same.digests[0] == new.digest and same not in self._fresh
        return current and (self._job.force or is_stale(same, self._job.options))

    def _already_stored(self, same: StoredRecording, new: Candidate) -> None:
        self._result.unchanged += 1
        if same.runs and not {file.location for file in same.files} & {
            file.location for file in new.files
        }:
            message = (
                f"has the same bytes as the run {same.runs[0].name}, so it was not stored again. "
                "A copy is not a repeat."
            )
            problem = Problem(Code.DUPLICATE, message, new.recording.path)
            self._found.note(new.recording.places[0], problem)

    def _no_run(self, new: Candidate, outcome: Outcome) -> None:
        self._digests_without_runs.add(new.digest)
        places = new.recording.places
        for problem in outcome.problems:
            if places[0].by_name and problem.code.severity != "error":
                problem = replace(problem, code=Code.UNRECOGNISED)
            self._found.note(places[0], problem)
        if not outcome.problems:
            for place in places:
                self._found.pass_over(place, outcome.skip_hint or "holds no log that logpipe reads")

    def _same_timings(self, new: Candidate, outcome: Outcome) -> list[Problem]:
        twin = self._ledger.find_same_bytes(new)
        if not twin and (repeated := self._ledger.repeated(new, outcome.runs)):
            message = (
                f"holds runs that were already stored, such as {repeated[0]}, and they now count "
                "twice. Remove the earlier ones with `logpipe forget`."
            )
            return [Problem(Code.SAME_TIMINGS, message, new.recording.path, count=len(repeated))]
        if not (outcome.timed and twin) or twin is new.replaces:
            return []
        message = (
            f"has the same timings as the run {twin.runs[0].name} "
            f"({format_labels(twin.runs[0].labels)}) "
            "under other labels, and both are stored. To correct a label, use `logpipe label`, "
            "and remove the spare run with `logpipe forget`."
        )
        return [Problem(Code.SAME_TIMINGS, message, new.recording.path)]

    def _report(self, problems: Iterable[Problem], run: str | None = None) -> None:
        self._result.problems += [{"run": run, **problem.row()} for problem in problems]
