"""The stages of an ingest: find recordings, digest them, unpack, read and store."""

import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from logpipe.defaults import STANDARD_INPUT
from logpipe.errors import LogpipeError
from logpipe.ingestion import digests, discovery, scheduling
from logpipe.ingestion.executors import INLINE, WorkerPool
from logpipe.ingestion.identity import Candidate, Ledger
from logpipe.ingestion.intake import Intake
from logpipe.ingestion.job import IngestResult, Job
from logpipe.ingestion.packed import PackedFiles
from logpipe.ingestion.recording import Discovered, Recording
from logpipe.ingestion.staleness import READERS_VERSION
from logpipe.ingestion.unpacking import Unpacker
from logpipe.ingestion.walk import Entry, Notes, Place, Walk, unreadable
from logpipe.model.problems import InputRejected
from logpipe.store import catalogue
from logpipe.store.catalogue import PackedFile, StoredRecording
from logpipe.store.database import Database, open_for_writing, open_read_only, scratch_folder
from logpipe.store.writer import Writer

PACKED_BYTES_AT_ONCE = 2 << 20  # for each worker; a larger file is unpacked alone
_FILES_PER_TASK = 200


def run(job: Job, walk: Walk, pool: WorkerPool) -> IngestResult:
    # The workers stop first, as they write to the scratch folder.
    with _destination(job) as (database, stored, packed, scratch), closing(pool):
        try:
            return _Ingest(job, pool, database, stored, packed, scratch).run(walk)
        except BrokenExecutor as error:
            raise LogpipeError(
                "a worker process died, perhaps for lack of memory. What was stored is intact. "
                "Run the command again to go on; --jobs 1 needs the least memory."
            ) from error


@contextmanager
def _destination(
    job: Job,
) -> Iterator[tuple[Database | None, list[StoredRecording], list[PackedFile], Path]]:
    """Open the database to write to, load what it holds, and make a scratch folder."""
    path = job.database
    if job.dry_run:
        stored, packed = [], []
        if path.exists():
            with open_read_only(path) as database:
                stored, packed = catalogue.load(database), catalogue.load_packed_files(database)
        with tempfile.TemporaryDirectory(prefix="logpipe-") as folder:
            yield None, stored, packed, Path(folder)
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
            yield database, catalogue.load(database), catalogue.load_packed_files(database), scratch
        finally:
            try:
                shutil.rmtree(scratch, ignore_errors=True)
            except KeyboardInterrupt:
                shutil.rmtree(scratch, ignore_errors=True)
                raise


class _Ingest:
    def __init__(
        self,
        job: Job,
        pool: WorkerPool,
        database: Database | None,
        stored: list[StoredRecording],
        packed: list[PackedFile],
        scratch: Path,
    ) -> None:
        self._job = job
        self._pool = pool
        self._database = database
        self._scratch = scratch
        self._writer = Writer(database, job.samples) if database else None
        self._notes = Notes()
        ledger = Ledger(stored)
        self._packed = PackedFiles(packed, job, ledger)
        self._intake = Intake(job, ledger, self._notes, self._writer, scratch)

    def run(self, walk: Walk) -> IngestResult:
        self._notes.merge(walk.notes)
        folders = list(walk.folders.values())
        if STANDARD_INPUT in self._job.paths:
            folders.append([self._save_standard_input()])
        if self._pool.scheduler:
            self._pool.connect([entry for entries in folders for entry in entries], self._scratch)
        recordings = filter(self._is_needed, self._digested(self._discover(folders), self._notes))
        most = PACKED_BYTES_AT_ONCE * self._pool.for_files.width
        unpacked: list[PackedFile] = []
        for group in scheduling.groups(recordings, lambda each: each.size * each.packed, most):
            unpacked += self._take(group)
        if self._writer and self._database:
            self._writer.replace_notes(sorted(self._notes.seen), self._notes.problems)
            catalogue.save_packed_files(self._database, unpacked)
            catalogue.save_readers_version(
                self._database, self._intake.still_current, READERS_VERSION
            )
        self._intake.report(problem for _, problem in self._notes.problems)
        return self._intake.result

    def _save_standard_input(self) -> Entry:
        path = Unpacker(self._scratch).save(sys.stdin.buffer)
        self._notes.seen.add("stdin")
        return Entry(str(path), path.stat().st_size, Place("stdin", ("stdin",), (), (), True))

    def _discover(self, folders: Sequence[Sequence[Entry]]) -> list[Recording]:
        found = Discovered(notes=self._notes)
        tasks = scheduling.groups(folders, len, _FILES_PER_TASK)
        discover = partial(discovery.discover, scratch=self._scratch)
        for part in self._pool.for_files.map(discover, tasks):
            found.merge(part)
        found.attach_companions()
        return found.recordings

    def _digested(self, recordings: Sequence[Recording], notes: Notes) -> list[Recording]:
        """Give each large file its digest, and leave out recordings that cannot be read."""
        large = [file for each in recordings for file in each.files if file.digest is None]
        if not large:
            return list(recordings)
        found = dict(zip(large, digests.of_files(large, self._pool.for_chunks.map), strict=True))
        readable = []
        for recording in recordings:
            for number, file in enumerate(recording.files):
                if isinstance(digest := file.digest or found[file], Exception):
                    problem = digest.problem if isinstance(digest, InputRejected) else None
                    notes.add(recording.places[0], problem or unreadable(digest))
                    break
                if not file.digest:
                    recording.files[number] = file._replace(digest=digest)
            else:
                readable.append(recording)
        return readable

    def _is_needed(self, recording: Recording) -> bool:
        """Settle a packed file that is already stored. Its stored problems stay as they are."""
        if not recording.packed or (count := self._packed.count_stored(recording)) is None:
            return True
        self._intake.result.unchanged += count
        self._notes.seen -= {place.location for place in recording.places}
        return False

    def _take(self, recordings: Sequence[Recording]) -> list[PackedFile]:
        """Store some recordings. Return the packed ones that need never be unpacked again."""
        (folder := self._scratch / "unpacked").mkdir()
        packed = [each for each in recordings if each.packed]
        workers = self._pool.for_files if len(packed) > 1 else INLINE
        most = min(_FILES_PER_TASK, -(-len(packed) // workers.width))
        tasks = scheduling.groups(packed, lambda each: 1, most)
        parts = workers.map(partial(discovery.unpack, scratch=folder), tasks)
        contents = (found for part in parts for found in part)
        candidates: list[Candidate] = []
        opened = []
        for recording in recordings:
            if not recording.packed:
                candidates.append(self._intake.candidate(recording))
                continue
            found = next(contents)
            inside = list(
                map(self._intake.candidate, self._digested(found.recordings, found.notes))
            )
            self._notes.merge(found.notes)
            candidates += inside
            if all(problem.code.severity != "error" for _, problem in found.notes.problems):
                opened.append((recording, inside))
        while candidates:
            to_read, candidates = self._intake.choose(candidates)
            for read in scheduling.read_all(
                to_read, self._scratch, self._pool, self._intake.samples
            ):
                self._intake.store(*read)
        shutil.rmtree(folder)
        return [
            self._packed.describe(recording, (one for new in inside for one in new.holders))
            for recording, inside in opened
            if not any(new.refused for new in inside)
        ]
