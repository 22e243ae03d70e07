"""Knows stored archives and compressed files by their packed bytes, so none is unpacked twice."""

from collections.abc import Iterable

from logpipe.ingestion import digests
from logpipe.ingestion.identity import Ledger
from logpipe.ingestion.job import Job
from logpipe.ingestion.recording import Recording
from logpipe.ingestion.staleness import READERS_VERSION, has_other_options
from logpipe.store.catalogue import INCOMPLETE, PackedFile, StoredRecording


class PackedFiles:
    def __init__(self, stored: Iterable[PackedFile], job: Job, ledger: Ledger) -> None:
        self._by_location = {each.location: each for each in stored}
        self._job = job
        self._ledger = ledger

    def count_stored(self, packed: Recording) -> int | None:
        """Count the recordings in it, if reading it again would change nothing."""
        known = self._by_location.get(packed.places[0].location)
        if self._job.force or not known or known.digest != self._digest(packed):
            return None
        for id_, digest in zip(known.recording_ids, known.digests, strict=True):
            stored = self._ledger.by_id.get(id_)
            if not stored or digest not in stored.digests or stored.readers_version == INCOMPLETE:
                return None
            if has_other_options(stored, self._job.options):
                return None
        return len(known.recording_ids)

    def describe(self, packed: Recording, holders: Iterable[StoredRecording]) -> PackedFile:
        """Return what to store of a packed file whose runs all lie in `holders`."""
        pairs = {each.id: each.digests[0] for each in holders}
        location = packed.places[0].location
        return PackedFile(location, self._digest(packed), list(pairs), list(pairs.values()))

    def _digest(self, packed: Recording) -> str:
        """Digest the packed bytes, and all else that decides what becomes of them."""
        facts = (
            sorted(str(file.digest) for file in packed.files),
            packed.companions_digest,
            packed.places[0].by_name,
            self._job.labeller.describe(packed.places[0]),
            sorted(self._job.options.items()),
            READERS_VERSION,
        )
        return digests.of_bytes(repr(facts).encode())
