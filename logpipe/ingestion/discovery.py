"""Looks at the head of each file, and groups files into recordings. Workers do this."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from logpipe.errors import is_disk_full
from logpipe.formats import limits, registry
from logpipe.formats.api import HEAD_BYTES, SMALL_BYTES, File, Format
from logpipe.ingestion import digests, unpacking
from logpipe.ingestion.recording import Discovered, Recording
from logpipe.ingestion.unpacking import Member, Stream, Unpacker
from logpipe.ingestion.walk import TOOL_FOLDERS, Entry, Place, natural_order, unreadable
from logpipe.model.problems import InputRejected

_CONTROL = bytes([*range(8), *range(14, 27), *range(28, 32)])
_NEVER_A_LOG = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8|%PDF|RIFF|\x7fELF|PK\x03\x04|P[56]\s+\d+\s+\d+\s|\x93NUMPY|GGUF"
    rb"|....(?:TFL3|ftyp)|\s*<(?:!doctype html|html|\?xml|svg)",
    re.IGNORECASE | re.DOTALL,
)


def discover(folders: Iterable[Sequence[Entry]], scratch: Path) -> Discovered:
    """Find the recordings of some folders. Of packed files, only the heads are unpacked."""
    finder = _Finder(scratch, unpack=False)
    for entries in folders:
        finder.add_folder(entries)
    return finder.found


def unpack(packed: Sequence[Recording], scratch: Path) -> list[Discovered]:
    """Unpack each packed recording into `scratch`, and find what it holds."""
    results = []
    for each in packed:
        finder = _Finder(scratch, unpack=True)
        pairs = zip(each.files, each.places, strict=True)
        finder.add_folder([Entry(file.content, file.size, place) for file, place in pairs])
        finder.found.attach_companions()
        for recording in finder.found.recordings:
            if recording.places[0].folder == each.places[0].folder:
                recording.companions += each.companions
        results.append(finder.found)
    return results


class _Finder:
    def __init__(self, scratch: Path, *, unpack: bool) -> None:
        self.found = Discovered()
        self._notes = self.found.notes
        self._scratch = scratch
        self._unpacks = unpack
        self._folders: dict[str, list[tuple[File, Place]]] = defaultdict(list)
        self._on_disk: dict[str, File] = {}  # by location, the files that are still packed

    def add_folder(self, entries: Sequence[Entry]) -> None:
        start = len(self.found.recordings)
        for entry in entries:
            self._add_file(entry, entries)
        for folder in sorted(self._folders, key=natural_order):
            self._claim(self._folders.pop(folder))
        if self._on_disk:  # archives were added before the files that came through `_claim`
            own = self.found.recordings[start:]
            own.sort(key=lambda each: natural_order(each.places[0].location))
            self.found.recordings[start:] = own
            self._on_disk.clear()

    def _add_file(self, entry: Entry, neighbours: Sequence[Entry] = ()) -> None:
        path, size, place = entry
        with self._noting_errors(place), open(path, "rb") as stream:
            file = _examine(stream, place, place.parts[-1], size)
            head = file.head
            if unpacking.is_packed(head, file.name):
                self._add_packed(file, place)
            elif self._may_be_log(head, place):
                self._keep(file, place)
                if place.by_name:
                    self._add_sidecars(entry, head, neighbours)

    def _add_sidecars(self, entry: Entry, head: bytes, neighbours: Sequence[Entry]) -> None:
        location, (name,), *_ = entry.place
        for each in registry.with_signature(name, head):
            for suffix in each.detect.sidecars:
                path = entry.path + suffix
                if os.path.isfile(path) and all(other.path != path for other in neighbours):
                    place = Place(location + suffix, (name + suffix,), (), entry.place.typed)
                    self._notes.seen.add(place.location)
                    self._add_file(Entry(path, os.path.getsize(path), place))

    def _add_packed(self, file: File, place: Place) -> None:
        with open(file.content, "rb") as stream:
            if not self._unpacks:
                head = unpacking.inner_head(stream, place.parts[-1])
                # Claims need only know whether the size is tiny, and then the head is all of it.
                inner = file._replace(name=place.name, size=len(head or b""), head=head or b"")
                if head is None or not registry.is_companion(inner):
                    self._on_disk[place.location] = file
                    if head is None:
                        self._add_recording(None, [(file, place)])
                    elif self._may_be_log(head, place):
                        self._keep(inner, place)
                    return
                stream.seek(0)
            self._unpack(stream, place, Unpacker(self._scratch, stream), 0)

    def _unpack(self, source: Stream, place: Place, unpacker: Unpacker, depth: int) -> None:
        limits.ARCHIVE_DEPTH.check(depth)
        head, stream = unpacking.peek(source, unpacker.count_bytes)
        if decompress := unpacking.decompressor(head):
            self._unpack(decompress(stream), place, unpacker, depth + 1)
        elif unpacking.is_archive(head, place.parts[-1]):
            members = unpacking.tar_members if unpacking.is_tar(head) else unpacking.zip_members
            if members is unpacking.zip_members:  # a zip is read from its end
                stream = unpacker.save(stream).open("rb") if depth else source
            with stream:
                self._unpack_members(
                    members(stream, unpacker.count_members), place, unpacker, depth
                )
        elif (encoding := unpacking.utf16(head)) or self._may_be_log(head, place):
            saved = unpacker.save(stream, encoding)
            with saved.open("rb") as plain:
                self._keep(_examine(plain, place, place.name, saved.stat().st_size), place)

    def _unpack_members(
        self, members: Iterable[Member], place: Place, unpacker: Unpacker, depth: int
    ) -> None:
        for name, modified, content in members:
            member = place.member(name, modified)
            self._notes.seen.add(member.location)
            if content is None:
                self._notes.skip(member, "a link or a device")
            elif not TOOL_FOLDERS.intersection(member.parts):
                self._unpack(content, member, unpacker, depth + 1)

    @contextmanager
    def _noting_errors(self, place: Place) -> Iterator[None]:
        try:
            yield
        except InputRejected as rejected:  # past a limit, so none of its members count
            inside = f"{place.location}/"
            for folder in [each for each in self._folders if f"{each}/".startswith(inside)]:
                del self._folders[folder]
            self._notes.problems[:] = (
                each for each in self._notes.problems if not each[0].startswith(inside)
            )
            self._notes.add(place, rejected.problem)
        except (*unpacking.DAMAGE, OSError) as error:
            if is_disk_full(error):
                raise
            self._notes.add(place, unreadable(error))

    def _may_be_log(self, head: bytes, place: Place) -> bool:
        """Tell whether a file that starts so could be a log. If not, note it as skipped."""
        text = head.lstrip(b"\0")  # a log that was truncated while open starts with a hole
        binary = (len(text) - len(text.translate(None, _CONTROL))) * 20 > len(text)
        if not (binary or _NEVER_A_LOG.match(head)):
            return True
        if registry.with_signature(place.name, head):
            return True
        self._notes.skip(place, "not a log: a model, an image, a page or other data")
        return False

    def _keep(self, file: File, place: Place) -> None:
        kept = self.found.companions if registry.is_companion(file) else self._folders[place.folder]
        kept.append((file, place))

    def _claim(self, entries: list[tuple[File, Place]]) -> None:
        entries.sort(key=lambda entry: natural_order(entry[0].name))
        places = {id(file): place for file, place in entries}
        for owner, claim in registry.claim([file for file, _ in entries]):
            own = [(file, places[id(file)]) for file in claim.files]
            if owner or claim.files[0].size:
                self._add_recording(owner, own, claim.whole_folder)
            else:
                why = "empty; a producer that is killed often leaves its file so"
                self._notes.skip(own[0][1], why)

    def _add_recording(
        self, owner: Format | None, own: Sequence[tuple[File, Place]], whole_folder: bool = False
    ) -> None:
        files = [self._on_disk.get(place.location, file)._replace(head=b"") for file, place in own]
        places = [place for _, place in own]
        packed = any(place.location in self._on_disk for place in places)
        name = owner.name if owner else None
        self.found.recordings.append(Recording(name, files, places, whole_folder, packed))


def _examine(stream: Stream, place: Place, name: str, size: int) -> File:
    data = stream.read(size if size <= SMALL_BYTES else HEAD_BYTES)
    digest = digests.of_bytes(data) if len(data) == size else None
    return File(place.path, name, size, stream.name, data[:HEAD_BYTES], digest)
