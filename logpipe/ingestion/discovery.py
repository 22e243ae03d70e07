"""Walks the paths given, looks at the head of each file, and groups files into recordings."""

import itertools
import os
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from logpipe.defaults import STANDARD_INPUT
from logpipe.errors import is_disk_full
from logpipe.formats import limits, registry
from logpipe.formats.api import HEAD_BYTES, Claim, File, Format
from logpipe.ingestion import digests, unpacking
from logpipe.ingestion.unpacking import Stream, Unpacker
from logpipe.model.problems import Code, InputRejected, Problem
from logpipe.text import storable

_SMALL_BYTES = 256 << 10
_TOOL_FOLDERS = {".git", ".hg", ".svn", "__MACOSX"}
_CONTROL = bytes([*range(8), *range(14, 27), *range(28, 32)])
_NEVER_A_LOG = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8|%PDF|RIFF|\x7fELF|PK\x03\x04|P[56]\s+\d+\s+\d+\s|\x93NUMPY|GGUF"
    rb"|....(?:TFL3|ftyp)|\s*<(?:!doctype html|html|\?xml|svg)",
    re.IGNORECASE | re.DOTALL,
)


class Place(NamedTuple):
    """Where a file is, in each of the three senses that matter."""

    location: str  # absolute, for identity
    parts: tuple[str, ...]  # from the folder given, for its name
    folders: tuple[str, ...]  # from there too, archives counting as folders, for --layout
    typed: tuple[str, ...]  # the folders of the path given, whose key=value labels count too
    by_name: bool = False  # it was given itself, not found in a folder

    @property
    def path(self) -> str:
        return "/".join(self.parts)

    @property
    def folder(self) -> str:
        return self.location.rpartition("/")[0]

    def member(self, name: str) -> "Place":
        """The place of a member of this archive."""
        inner = tuple(part for part in PurePosixPath(storable(name)).parts if part != "/") or ("_",)
        location = "/".join((self.location, *inner))
        as_folder = unpacking.folder_name(self.parts[-1])
        if self.by_name:  # it is the folder given
            return Place(location, inner, inner[:-1], (*self.typed, as_folder))
        own = () if inner[:-1][:1] == (as_folder,) else (as_folder,)
        return Place(location, self.parts + inner, self.folders + own + inner[:-1], self.typed)


@dataclass(slots=True)
class Recording:
    format: str | None  # the one that claimed it; None for text to search
    files: list[File]
    places: list[Place]
    whole_folder: bool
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


@dataclass
class Discovery:
    """What a set of paths holds."""

    scratch: Path
    excluded: Collection[str] = ()  # real paths never to look at: the database and its files

    recordings: list[Recording] = field(default_factory=list)
    notes: list[tuple[str, Problem]] = field(default_factory=list)  # by location
    seen: set[str] = field(default_factory=set)  # every location looked at

    _folders: dict[str, list[tuple[File, Place]]] = field(default_factory=lambda: defaultdict(list))
    _companions: dict[str, list[tuple[File, Place]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    _visited: set[str] = field(default_factory=set)
    _numbers: Iterator[int] = field(default_factory=itertools.count)

    def search(self, paths: Iterable[str]) -> None:
        for path in paths:
            if path == STANDARD_INPUT:
                self._standard_input()
            elif os.path.isdir(path):
                self._walk(path)
            else:
                self._named_file(path)
        for folder in list(self._folders):
            self._claim(folder)
        self._attach_companions()

    def pass_over(self, place: Place, why: str) -> None:
        """Note a file that holds no log, which is an error if it was asked for by name."""
        why = why.removesuffix(".")
        if place.by_name:
            message = f"{why}. `logpipe ingest --help` lists the formats."
            self.note(place, Problem(Code.UNRECOGNISED, message))
        else:
            self.note(place, Problem(Code.SKIPPED, f"{why}."))

    def note(self, place: Place, problem: Problem) -> None:
        self.seen.add(place.location)
        self.notes.append((place.location, replace(problem, path=problem.path or place.path)))

    def _standard_input(self) -> None:
        place = Place("stdin", ("stdin",), (), (), by_name=True)
        self._file(str(Unpacker(self._new_path).save(sys.stdin.buffer)), place)

    def _named_file(self, path: str) -> None:
        folder, name = os.path.split(path)
        typed = tuple(map(storable, Path(folder).parts))

        def place_of(name: str) -> Place:
            location = _location(os.path.join(os.path.realpath(folder), name))
            return Place(location, (storable(name),), (), typed, by_name=True)

        head = self._file(os.path.abspath(path), place_of(name))
        formats = registry.with_signature(name, head)
        for suffix in (suffix for each in formats for suffix in each.detect.sidecars):
            if os.path.exists(path + suffix):
                place = place_of(name + suffix)._replace(by_name=False)
                self._file(os.path.abspath(path + suffix), place)

    def _walk(self, root: str) -> None:
        typed = tuple(map(storable, Path(root).parts))
        # Links wait until the end, so that a folder is named by its real path if it has one.
        pending: list[tuple[str, tuple[str, ...]]] = [(root, ())]
        while pending:
            folder, parts = pending.pop()
            real = os.path.realpath(folder)
            if real in self._visited or real in self.excluded:
                continue
            self._visited.add(real)
            self.seen.add(_location(real))
            try:
                with os.scandir(folder) as listing:
                    entries = sorted(listing, key=lambda entry: entry.name)
            except OSError as error:
                self.note(Place(_location(real), parts or (root,), (), ()), unreadable(error))
                continue
            inside = []
            for entry in entries:
                own = (*parts, storable(entry.name))
                if not (os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()):
                    if (path := os.path.join(real, entry.name)) not in self.excluded:
                        self._file(path, Place(_location(path), own, parts, typed))
                elif entry.is_symlink():
                    pending.insert(0, (entry.path, own))
                elif entry.name not in _TOOL_FOLDERS:
                    inside.append((entry.path, own))
            pending += reversed(inside)
            self._claim(_location(real))

    def _file(self, path: str, place: Place) -> bytes:
        """Take in one file on disk, by its absolute path, and return its head."""
        if place.location in self.seen:
            return b""
        self.seen.add(place.location)
        head = b""
        try:
            if not os.path.isfile(path):  # opening a named pipe would wait for ever
                self.pass_over(place, "not a regular file; pipe it to `logpipe ingest -`")
                return head
            with open(path, "rb", buffering=2 * HEAD_BYTES) as stream:
                head, size = stream.read(HEAD_BYTES), os.fstat(stream.fileno()).st_size
                if unpacking.is_packed(head, place.parts[-1]):
                    stream.seek(0)
                    self._unpack(stream, place, Unpacker(self._new_path, stream), 0)
                elif self._wanted(head, place):
                    # Opening a small file again to take its digest would cost more than this.
                    whole = head + stream.read(_SMALL_BYTES) if size <= _SMALL_BYTES else b""
                    digest = digests.of_bytes(whole) if len(whole) == size else None
                    self._keep(File(place.path, place.parts[-1], size, path, head, digest), place)
        except InputRejected as rejected:
            self.note(place, rejected.problem)
        except (*unpacking.DAMAGE, OSError) as error:
            if is_disk_full(error):
                raise
            self.note(place, unreadable(error))
        return head

    def _unpack(self, source: Stream, place: Place, unpacker: Unpacker, depth: int) -> None:
        limits.ARCHIVE_DEPTH.check(depth)
        head, stream = unpacking.peek(source, unpacker.count_bytes)
        if decompress := unpacking.decompressor(head):
            self._unpack(decompress(stream), place, unpacker, depth + 1)
        elif unpacking.is_tar(head) or unpacking.is_zip(head, place.parts[-1]):
            members = (
                unpacking.tar_members(stream)
                if unpacking.is_tar(head)
                else unpacking.zip_members(unpacker.save(stream) if depth else source)
            )
            for name, content in members:
                unpacker.count_member()
                member = place.member(name)
                self.seen.add(member.location)
                if content is None:
                    self.pass_over(member, "a link or a device")
                elif not _TOOL_FOLDERS.intersection(member.parts):
                    self._unpack(content, member, unpacker, depth + 1)
        elif (encoding := unpacking.utf16(head)) or self._wanted(head, place):
            saved = unpacker.save(stream, encoding)
            with saved.open("rb") as plain:
                head = plain.read(HEAD_BYTES)
            name = unpacking.plain_name(place.parts[-1])
            self._keep(File(place.path, name, saved.stat().st_size, str(saved), head), place)

    def _wanted(self, head: bytes, place: Place) -> bool:
        """Whether a file that starts so could be a log. If not, it is noted and never read."""
        text = head.lstrip(b"\0")  # a log that was truncated while open starts with a hole
        binary = (len(text) - len(text.translate(None, _CONTROL))) * 20 > len(text)
        if registry.with_signature(unpacking.plain_name(place.parts[-1]), head) or not (
            binary or _NEVER_A_LOG.match(head) or (head and not text)
        ):
            return True
        self.pass_over(place, "not a log: a model, an image, a page or other data")
        return False

    def _keep(self, file: File, place: Place) -> None:
        kept = self._companions if registry.is_companion(file) else self._folders
        kept[place.folder].append((file, place))

    def _attach_companions(self) -> None:
        """Give each companion to the recordings of its folder, or else of the folder above."""
        by_folder = defaultdict(list)
        for recording in self.recordings:
            by_folder[recording.places[0].folder].append(recording)
        for folder, companions in self._companions.items():
            near = by_folder[folder] or by_folder[folder.rpartition("/")[0]]
            for recording in near:
                recording.companions += [file for file, _ in companions]
            for file, place in () if near else companions:
                self.pass_over(place, registry.skip_hint(file) or "has no log beside it")

    def _claim(self, folder: str) -> None:
        entries = sorted(self._folders.pop(folder, []), key=lambda entry: entry[0].name)
        places = {id(file): place for file, place in entries}

        def recording(file_format: Format | None, found: Claim) -> Recording:
            files = [file._replace(head=b"") for file in found.files]
            own = [places[id(file)] for file in found.files]
            return Recording(file_format and file_format.name, files, own, found.whole_folder)

        for file_format, found in registry.claim([file for file, _ in entries]):
            if file_format is None and not found.files[0].size:
                self.pass_over(
                    places[id(found.files[0])],
                    "empty; a producer that is killed often leaves its file so",
                )
            else:
                self.recordings.append(recording(file_format, found))

    def _new_path(self) -> Path:
        return self.scratch / f"{next(self._numbers)}.unpacked"


def unreadable(error: Exception) -> Problem:
    if isinstance(error, OSError) and error.errno:
        return Problem(Code.UNREADABLE, f"{error.strerror}. {Code.UNREADABLE.remedy}")
    cause = str(error).rstrip(".") or type(error).__name__
    return Problem(Code.DAMAGED, f"cannot be unpacked to its end: {cause}. {Code.DAMAGED.remedy}")


def _location(path: str) -> str:
    return storable(path.replace(os.sep, "/"))
