"""What the database already holds, in enough detail to tell a new log from an old one."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from logpipe.model.model_file import ModelFile
from logpipe.store.database import Database

INCOMPLETE = 0  # some of its runs were forgotten


class StoredFile(NamedTuple):
    location: str  # absolute; for a member of an archive, the archive's path and then its own
    size: int
    digest: str


@dataclass(slots=True)
class StoredRun:
    name: str
    source: str
    part: int
    labels: dict[str, str]
    log_labels: dict[str, str]
    ingested_at: datetime
    recorded_at: datetime | None = None
    fingerprint: str | None = None


@dataclass(slots=True, eq=False)
class StoredRecording:
    id: int
    path: str
    digests: list[str]
    files: list[StoredFile]
    given_labels: dict[str, str]
    readers_version: int  # a checksum of all formats when it was read, or INCOMPLETE
    options: dict[str, Any]
    runs: list[StoredRun] = field(default_factory=list)
    models: list[ModelFile] = field(default_factory=list)  # only on their way to the writer
    formats: dict[str, int] = field(default_factory=dict)  # those tried on it, and their versions
    modified_at: datetime | None = None

    def row(self) -> dict[str, Any]:
        """Return it as a row of its table."""
        return {
            "recording_id": self.id,
            "path": self.path,
            "digests": self.digests,
            "files": [file._asdict() for file in self.files],
            "given_labels": self.given_labels,
            "readers_version": self.readers_version,
            "options": json.dumps(self.options),
            "formats": self.formats,
            "modified_at": self.modified_at,
        }


class PackedFile(NamedTuple):
    """An archive or compressed recording that was read to its end."""

    location: str
    digest: str
    recording_ids: list[int]
    digests: list[str]


def load(database: Database) -> list[StoredRecording]:
    recordings = {
        id_: StoredRecording(
            id_, path, digests, [StoredFile(**file) for file in files], given, version,
            json.loads(options), formats=formats or {}, modified_at=modified_at,
        )
        for id_, path, digests, files, given, version, options, formats, modified_at
        in database.execute(
            "SELECT recording_id, path, digests, files, given_labels, readers_version, options, "
            "formats, modified_at FROM _logpipe.recordings ORDER BY recording_id"
        )
    }  # fmt: skip
    for recording_id, *run in database.execute(
        "SELECT recording_id, run, source, part, labels, log_labels, ingested_at, recorded_at, "
        "fingerprint FROM _logpipe.runs ORDER BY run_id"
    ):
        recordings[recording_id].runs.append(StoredRun(*run))
    return list(recordings.values())


def load_packed_files(database: Database) -> list[PackedFile]:
    return [PackedFile(*row) for row in database.execute("FROM _logpipe.packed_files")]


def save_packed_files(database: Database, files: Sequence[PackedFile]) -> None:
    """Store these in place of what was known of their locations."""
    if not files:
        return
    rows = json.dumps([file._asdict() for file in files])
    new = (
        "SELECT unnest(?::JSON::STRUCT(location VARCHAR, digest VARCHAR, "
        "recording_ids INTEGER[], digests VARCHAR[])[], recursive := true)"
    )
    with database.transaction():
        database.execute(
            f"DELETE FROM _logpipe.packed_files WHERE location IN (SELECT location FROM ({new}))",
            [rows],
        )
        database.execute(f"INSERT INTO _logpipe.packed_files {new}", [rows])


def save_readers_version(database: Database, ids: Sequence[int], version: int) -> None:
    """Note that today's formats have nothing to add to these recordings."""
    if ids:
        database.execute(
            f"UPDATE _logpipe.recordings SET readers_version = {version} "
            "WHERE recording_id IN (SELECT unnest(?::JSON::INTEGER[]))",
            [json.dumps(list(ids))],
        )
