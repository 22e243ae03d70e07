"""Lists the files under the paths given. It opens none, and loads no heavy library."""

import os
import re
import stat
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from logpipe.model.problems import Code, Problem
from logpipe.text import natural_key, storable

TOOL_FOLDERS = {".git", ".hg", ".svn", "__MACOSX"}
_COMPRESSION_SUFFIX = re.compile(r"\.(gz|zst|xz|bz2)$", re.IGNORECASE)
_ARCHIVE_SUFFIX = re.compile(r"\.(zip|tar|tgz|tbz2?|txz|tzst)$", re.IGNORECASE)


class Place(NamedTuple):
    """Where a file is: for its identity, for its run's name and for its labels."""

    location: str  # absolute; for a member of an archive, the archive's path and then its own
    parts: tuple[str, ...]  # from the folder given
    folders: tuple[str, ...]  # from there too, archives counting as folders, for --layout
    typed: tuple[str, ...]  # the folders of the path given, whose key=value labels count too
    by_name: bool = False  # it was given itself, not found in a folder
    modified: float | None = None  # Unix time

    @property
    def path(self) -> str:
        return "/".join(self.parts)

    @property
    def folder(self) -> str:
        return self.location.rpartition("/")[0]

    @property
    def name(self) -> str:
        """The file's name without a compression suffix."""
        return _COMPRESSION_SUFFIX.sub("", self.parts[-1])

    def member(self, name: str, modified: float | None) -> "Place":
        """Return the place of a member of this archive."""
        inner = tuple(part for part in PurePosixPath(storable(name)).parts if part != "/") or ("_",)
        location = "/".join((self.location, *inner))
        as_folder = _ARCHIVE_SUFFIX.sub("", self.name)
        if self.by_name:  # it is the folder given
            return Place(location, inner, inner[:-1], (*self.typed, as_folder), modified=modified)
        own = () if inner[:-1][:1] == (as_folder,) else (as_folder,)
        folders = self.folders + own + inner[:-1]
        return Place(location, self.parts + inner, folders, self.typed, modified=modified)


class Entry(NamedTuple):
    """A regular file on disk."""

    path: str  # absolute
    size: int
    place: Place


@dataclass
class Notes:
    """The problems of files that gave no run. They replace those stored for each place `seen`."""

    problems: list[tuple[str, Problem]] = field(default_factory=list)  # by location
    seen: set[str] = field(default_factory=set)

    def add(self, place: Place, problem: Problem) -> None:
        self.seen.add(place.location)
        self.problems.append((place.location, replace(problem, path=problem.path or place.path)))

    def skip(self, place: Place, why: str) -> None:
        """Note a file that holds no log, which is an error if it was asked for by name."""
        why = why.removesuffix(".")
        if place.by_name:
            message = f"{why}. `logpipe ingest --help` lists the formats."
            self.add(place, Problem(Code.UNRECOGNISED, message))
        else:
            self.add(place, Problem(Code.SKIPPED, f"{why}."))

    def merge(self, other: "Notes") -> None:
        self.problems += other.problems
        self.seen |= other.seen


@dataclass
class Walk:
    """The files under some paths, folder by folder."""

    excluded: Collection[str] = ()  # real paths never to look at: the database and its files

    folders: dict[str, list[Entry]] = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)
    _visited: set[str] = field(default_factory=set)

    def add(self, paths: Iterable[str]) -> None:
        for path in paths:
            if os.path.isdir(path):
                self._add_tree(path)
                continue
            folder, name = os.path.split(path)
            location = _location(os.path.join(os.path.realpath(folder), name))
            typed = tuple(map(storable, Path(folder).parts))
            place = Place(location, (storable(name),), (), typed, by_name=True)
            self._add_file(os.path.abspath(path), place)

    def _add_tree(self, root: str) -> None:
        typed = tuple(map(storable, Path(root).parts))
        # Links wait until the end, so that a folder is named by its real path if it has one.
        pending: list[tuple[str, tuple[str, ...]]] = [(root, ())]
        while pending:
            folder, parts = pending.pop()
            real = os.path.realpath(folder)
            if real in self._visited or real in self.excluded:
                continue
            self._visited.add(real)
            self.notes.seen.add(_location(real))
            try:
                with os.scandir(folder) as listing:
                    entries = sorted(listing, key=lambda entry: entry.name)
            except OSError as error:
                self.notes.add(Place(_location(real), parts or (root,), (), ()), unreadable(error))
                continue
            inside = []
            for entry in entries:
                own = (*parts, storable(entry.name))
                if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
                    inside.append((natural_order(entry.name), entry, own))
                elif (path := f"{real.rstrip(os.sep)}{os.sep}{entry.name}") not in self.excluded:
                    self._add_file(path, Place(_location(path), own, parts, typed))
            for _, entry, own in sorted(inside, key=lambda each: each[0], reverse=True):
                if entry.is_symlink():
                    pending.insert(0, (entry.path, own))
                elif entry.name not in TOOL_FOLDERS:
                    pending.append((entry.path, own))

    def _add_file(self, path: str, place: Place) -> None:
        if place.location in self.notes.seen:
            return None
        self.notes.seen.add(place.location)
        try:
            status = os.stat(path)
        except OSError as error:
            if not os.path.islink(path):
                return self.notes.add(place, unreadable(error))
            return self.notes.skip(place, "a link that leads nowhere")
        if not stat.S_ISREG(status.st_mode):  # opening a named pipe would wait for ever
            return self.notes.skip(place, "not a regular file; pipe it to `logpipe ingest -`")
        entry = Entry(path, status.st_size, Place(*place[:-1], status.st_mtime))
        return self.folders.setdefault(place.folder, []).append(entry)


def natural_order(name: str) -> tuple[str, str]:
    """Return a key that sorts 9 before 10, so that earlier builds are stored first."""
    return natural_key(name), name


def unreadable(error: Exception) -> Problem:
    if isinstance(error, OSError) and error.errno:
        return Problem(Code.UNREADABLE, f"{error.strerror}. {Code.UNREADABLE.remedy}")
    cause = str(error).rstrip(".") or type(error).__name__
    return Problem(Code.DAMAGED, f"cannot be unpacked to its end: {cause}. {Code.DAMAGED.remedy}")


def _location(path: str) -> str:
    return storable(path.replace(os.sep, "/"))
