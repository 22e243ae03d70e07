"""What the database already holds, in enough detail to tell a new log from an old one."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from logpipe.store.database import Database


class Fingerprint(NamedTuple):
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


@dataclass(slots=True, eq=False)
class StoredRecording:
    id: int
    path: str
    digests: list[str]
    files: list[Fingerprint]
    given_labels: dict[str, str]
    readers_version: int
    options: dict[str, Any]
    runs: list[StoredRun] = field(default_factory=list)
    models: list[Any] = field(default_factory=list)  # only on their way to the writer


def load(database: Database) -> list[StoredRecording]:
    recordings = {
        id_: StoredRecording(
            id_, path, digests, [Fingerprint(**file) for file in files], given, version,
            json.loads(options),
        )
        for id_, path, digests, files, given, version, options in database.execute(
            "SELECT recording_id, path, digests, files, given_labels, readers_version, options "
            "FROM _logpipe.recordings ORDER BY recording_id"
        )
    }  # fmt: skip
    for recording_id, *run in database.execute(
        "SELECT recording_id, run, source, part, labels, log_labels, ingested_at, recorded_at "
        "FROM _logpipe.runs ORDER BY run_id"
    ):
        recordings[recording_id].runs.append(StoredRun(*run))
    return list(recordings.values())
