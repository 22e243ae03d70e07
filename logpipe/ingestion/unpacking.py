"""Compressed files, archives and UTF-16, unpacked into plain files in the scratch folder."""

import bz2
import codecs
import gzip
import io
import itertools
import lzma
import os
import re
import stat
import sys
import tarfile
import time
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from logpipe.formats import limits
from logpipe.formats.api import HEAD_BYTES

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Stream = IO[bytes]
BLOCK_BYTES = 1 << 20
FREE_BYTES = 64 << 20  # so much may come out of any file before its expansion is judged

# What the libraries raise for a damaged, cut, encrypted or unusual archive.
DAMAGE = (
    EOFError,
    NotImplementedError,
    RuntimeError,
    UnicodeError,
    gzip.BadGzipFile,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    zstd.ZstdError,
)
_COUNT_AHEAD_FROM = 2000  # members; past that, the rest are counted before any more is unpacked
_TAR_HEADER = np.dtype(
    {
        "names": ["size", "type", "magic"],
        "formats": ["11u1", "u1", "S5"],  # the size is in octal digits
        "offsets": [124, 156, 257],
        "itemsize": tarfile.BLOCKSIZE,
    }
)
_ZIP64_END = re.compile(rb"PK\x06\x06.{28}(.{8}).{16}PK\x06\x07.{16}PK\x05\x06", re.DOTALL)
_LONG_WINDOW = {int(zstd.DecompressionParameter.window_log_max): 31}  # for `zstd --long=31`
# Formats that are zip files inside, and never hold logs: models, packages, documents.
_NOT_A_FOLDER = re.compile(
    r"\.(apk|aab|aar|jar|whl|ipa|pt|pth|ptl|keras|npz|task|docx|xlsx|pptx|od[stp])$", re.IGNORECASE
)


class Member(NamedTuple):
    name: str
    modified: float  # Unix time
    content: Stream | None  # None for a link or a device


class _Rewound(io.RawIOBase):
    """A stream with its head put back, since pipes and decompressors cannot seek."""

    def __init__(self, head: bytes, rest: Stream, count: Callable[[int], None]) -> None:
        self._head = io.BytesIO(head)
        self._rest = rest
        self._count = count

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        self._count(len(data))
        buffer[: len(data)] = data
        return len(data)


_DECOMPRESSORS: tuple[tuple[re.Pattern[bytes], Callable[[Stream], Any]], ...] = (
    (re.compile(rb"\x1f\x8b\x08"), gzip.open),
    (re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P)"), bz2.open),
    (re.compile(rb"\xfd7zXZ\x00"), lzma.open),
    (
        re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),
        lambda stream: zstd.open(stream, options=_LONG_WINDOW),
    ),
)


def peek(stream: Stream, count: Callable[[int], None]) -> tuple[bytes, Stream]:
    """Return the stream's head, and the stream from its start, whose bytes are told to `count`."""
    head = stream.read(HEAD_BYTES)
    return head, io.BufferedReader(_Rewound(head, stream, count))


def decompressor(head: bytes) -> Callable[[Stream], Stream] | None:
    return next((opener for magic, opener in _DECOMPRESSORS if magic.match(head)), None)


def is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar"


def is_archive(head: bytes, name: str) -> bool:
    is_zip = head.startswith((b"PK\x03\x04", b"PK\x05\x06")) and not _NOT_A_FOLDER.search(name)
    return is_zip or is_tar(head)


def utf16(head: bytes) -> str | None:
    """Return the UTF-16 encoding of text that starts so, with or without a byte-order mark."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" not in head[:2]:
        return None
    for encoding, letter in (("utf-16-le", rb"[\t-~]\0"), ("utf-16-be", rb"\0[\t-~]")):
        if re.match(rb"(?:%s){16}" % letter, head):
            return encoding
    return None


def is_packed(head: bytes, name: str) -> bool:
    return bool(decompressor(head) or is_archive(head, name) or utf16(head))


def inner_head(stream: Stream, name: str) -> bytes | None:
    """Return the head of the one file inside a packed file, or None if it is an archive."""
    head, stream = _decompressed(stream)
    if is_archive(head, name):
        return None
    if encoding := utf16(head):
        return stream.read(2 * HEAD_BYTES + 2).decode(encoding, "replace").encode()[:HEAD_BYTES]
    return head


def _decompressed(stream: Stream) -> tuple[bytes, Stream]:
    for depth in itertools.count():
        limits.ARCHIVE_DEPTH.check(depth)
        head, stream = peek(stream, lambda size: None)
        if not (decompress := decompressor(head)):
            break
        stream = decompress(stream)
    return head, stream


def tar_members(stream: Stream, count: Callable[[int], None]) -> Iterator[Member]:
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            count(1)
            if not member.isdir():
                content = archive.extractfile(member) if member.isfile() else None
                yield Member(member.name, member.mtime, content)
        # tarfile takes a cut or damaged header for the end. The real end is a block of zeros.
        ending = archive.fileobj.read(tarfile.BLOCKSIZE)
        if not ending or ending.strip(b"\0"):
            raise EOFError("the archive ends early")


def zip_members(stream: Stream, count: Callable[[int], None]) -> Iterator[Member]:
    limits.ARCHIVE_MEMBERS.check(_declared_zip64_members(stream))
    with zipfile.ZipFile(stream) as archive:
        count(len(archive.infolist()))
        for member in archive.infolist():
            name = member.filename.replace("\\", "/")
            modified = time.mktime((*member.date_time, 0, 0, -1))  # zip keeps local time
            if stat.S_ISLNK(member.external_attr >> 16):
                yield Member(name, modified, None)
            elif not name.endswith("/"):
                with archive.open(member) as content:
                    yield Member(name, modified, content)


def _declared_zip64_members(stream: Stream) -> int:
    """Read the count in a large zip's last record. zipfile would first list all the members."""
    stream.seek(max(0, stream.seek(0, os.SEEK_END) - (1 << 17)))
    found = _ZIP64_END.search(stream.read())
    return int.from_bytes(found[1], "little") if found else 0


def _count_tar(stream: Stream, most: int) -> int:
    """Count a tar's members, stopping past `most`. tarfile would take a minute for a million."""
    count = at = 0
    while count <= most and (data := stream.read(BLOCK_BYTES)):
        # Each block is read as a header, and the walk then visits those that are one.
        blocks = np.frombuffer(data, _TAR_HEADER, len(data) // tarfile.BLOCKSIZE)
        sizes = (blocks["size"] & 7) @ 8 ** np.arange(10, -1, -1)
        steps = ((1 - -sizes // tarfile.BLOCKSIZE) * (blocks["magic"] == b"ustar")).tolist()
        is_member = (~np.isin(blocks["type"], list(b"xgLK"))).tolist()  # those describe the next
        while at < len(steps):
            if not steps[at]:
                return count
            count += is_member[at]
            at += steps[at]
        at -= len(steps)
    return count


class Unpacker:
    """Writes what comes out of one packed file. Names from inside it never choose a path."""

    def __init__(self, folder: Path, packed: Stream | None = None) -> None:
        self._folder = folder
        self._packed = packed
        self._packed_bytes = os.fstat(packed.fileno()).st_size if packed else 0
        self._unpacked = 0
        self._written = 0
        self._members = 0

    def count_members(self, more: int) -> None:
        self._members += more
        limits.ARCHIVE_MEMBERS.check(self._members)
        if self._members == _COUNT_AHEAD_FROM and self._packed:
            # If it is no tar or is damaged, the unpacking itself goes on counting, or says so.
            with open(self._packed.name, "rb") as again, suppress(OSError, *DAMAGE):
                stream = peek(_decompressed(again)[1], Unpacker(self._folder, again).count_bytes)[1]
                limits.ARCHIVE_MEMBERS.check(_count_tar(stream, limits.ARCHIVE_MEMBERS.most))

    def count_bytes(self, size: int) -> None:
        """Bound the time, as a tar's members are unpacked even to be skipped."""
        self._unpacked += size
        if self._packed and self._unpacked > 16 * FREE_BYTES:
            limits.EXPANSION.check(self._unpacked // self._packed_bytes)

    def save(self, stream: Stream, encoding: str | None = None) -> Path:
        path = self._folder / uuid.uuid4().hex
        decoder = codecs.getincrementaldecoder(encoding)("replace") if encoding else None
        with path.open("wb") as target:
            while block := stream.read(BLOCK_BYTES):
                self._written += len(block)
                if self._packed and self._written > FREE_BYTES:  # bounds the disk
                    limits.EXPANSION.check(self._written // max(1, self._packed.tell()))
                target.write(decoder.decode(block).encode() if decoder else block)
        return path
