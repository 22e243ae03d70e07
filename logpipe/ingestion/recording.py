"""A recording as it is found on disk, before it is read."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import PurePosixPath

from logpipe.formats import registry
from logpipe.formats.api import File, Format
from logpipe.ingestion import digests
from logpipe.ingestion.walk import Notes, Place

_YEAR_2000 = 946_684_800  # earlier times come from unset clocks and reproducible archives


@dataclass(slots=True)
class Recording:
    """A file, or the files that their producer ties together."""

    format: str | None  # the one that claimed it; None for text to search
    files: list[File]
    places: list[Place]
    whole_folder: bool = False
    packed: bool = False  # `files` are as on disk, and `unpack` finds the recordings in them
    companions: list[File] = field(default_factory=list)

    @property
    def owner(self) -> Format | None:
        return registry.named(self.format) if self.format else None

    @property
    def path(self) -> str:
        first = self.places[0]
        if not self.whole_folder:
            return first.path
        return "/".join(first.parts[:-1]) or PurePosixPath(first.location).parent.name or "."

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    @property
    def modified_at(self) -> datetime | None:
        """When its last file was written, in UTC. None where that cannot be true."""
        latest = max(place.modified or 0 for place in self.places)
        if not _YEAR_2000 < latest < (datetime.now(UTC) + timedelta(days=1)).timestamp():
            return None
        return datetime.fromtimestamp(latest, UTC).replace(tzinfo=None)

    @property
    def companions_digest(self) -> str | None:
        known = sorted(f"{file.name} {file.size} {file.digest}" for file in self.companions)
        return digests.of_bytes("\n".join(known).encode()) if known else None


@dataclass
class Discovered:
    """What some folders hold."""

    recordings: list[Recording] = field(default_factory=list)
    companions: list[tuple[File, Place]] = field(default_factory=list)
    notes: Notes = field(default_factory=Notes)

    def merge(self, other: "Discovered") -> None:
        self.recordings += other.recordings
        self.companions += other.companions
        self.notes.merge(other.notes)

    def attach_companions(self) -> None:
        """Give each companion to the recordings of its folder, or else of the folder above."""
        by_folder = defaultdict(list)
        for recording in self.recordings if self.companions else ():
            by_folder[recording.places[0].folder].append(recording)
        for file, place in self.companions:
            near = by_folder[place.folder] or by_folder[place.folder.rpartition("/")[0]]
            for recording in near:
                recording.companions.append(file)
            if not near:
                self.notes.skip(place, registry.skip_hint(file) or "has no log beside it")
