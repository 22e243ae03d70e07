"""Compressed files, archives and UTF-16, unpacked into plain files in the scratch folder."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import zstandard

from logpipe.formats import limits
from logpipe.formats.api import HEAD_BYTES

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
    zstandard.ZstdError,
)
_COMPRESSION_SUFFIX = re.compile(r"\.(gz|zst|xz|bz2)$", re.IGNORECASE)
_ARCHIVE_SUFFIX = re.compile(r"\.(zip|tar|tgz|tbz2?|txz|tzst)$", re.IGNORECASE)
# Formats that are zip files inside, and never hold logs: models, packages, documents.
_NOT_A_FOLDER = re.compile(
    r"\.(apk|aab|aar|jar|whl|ipa|pt|pth|ptl|keras|npz|task|docx|xlsx|pptx|od[stp])$", re.IGNORECASE
)


class _Zstandard(io.RawIOBase):
    """Unlike the library's own reader, this one notices a cut file."""

    def __init__(self, source: Stream) -> None:
        self._source = source
        self._frame: Any = None
        self._ready = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._ready:
            inside = self._frame is not None and not self._frame.eof
            unused = self._frame.unused_data if self._frame and not inside else b""
            # Small bites, as a kilobyte can unpack to 32 MiB.
            if not (packed := unused or self._source.read(1024)):
                if inside:
                    raise EOFError("compressed data ends early")
                return 0
            if not inside:
                self._frame = zstandard.ZstdDecompressor().decompressobj()
            self._ready = memoryview(self._frame.decompress(packed))
        size = min(len(buffer), len(self._ready))
        buffer[:size], self._ready = self._ready[:size], self._ready[size:]
        return size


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
        lambda stream: io.BufferedReader(_Zstandard(stream)),
    ),
)


def peek(stream: Stream, count: Callable[[int], None]) -> tuple[bytes, Stream]:
    """The stream's head, and the stream from its start, whose bytes are told to `count`."""
    head = stream.read(HEAD_BYTES)
    return head, io.BufferedReader(_Rewound(head, stream, count))


def decompressor(head: bytes) -> Callable[[Stream], Stream] | None:
    return next((opener for magic, opener in _DECOMPRESSORS if magic.match(head)), None)


def is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar"


def is_zip(head: bytes, name: str) -> bool:
    return head.startswith((b"PK\x03\x04", b"PK\x05\x06")) and not _NOT_A_FOLDER.search(name)


def utf16(head: bytes) -> str | None:
    """The UTF-16 encoding of text that starts so, with or without a byte-order mark."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" not in head[:2]:
        return None
    for encoding, letter in (("utf-16-le", rb"[\t-~]\0"), ("utf-16-be", rb"\0[\t-~]")):
        if re.match(rb"(?:%s){16}" % letter, head):
            return encoding
    return None


def is_packed(head: bytes, name: str) -> bool:
    return bool(decompressor(head) or is_tar(head) or is_zip(head, name) or utf16(head))


def plain_name(name: str) -> str:
    return _COMPRESSION_SUFFIX.sub("", name)


def folder_name(archive: str) -> str:
    """What the archive would be called as a folder."""
    return _ARCHIVE_SUFFIX.sub("", plain_name(archive))


def tar_members(stream: Stream) -> Iterator[tuple[str, Stream | None]]:
    """Each member's name and content. Links and devices have none."""
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            if not member.isdir():
                yield member.name, archive.extractfile(member) if member.isfile() else None
        # tarfile takes a cut or damaged header for the end. The real end is a block of zeros.
        ending = archive.fileobj.read(tarfile.BLOCKSIZE)
        if not ending or ending.strip(b"\0"):
            raise EOFError("the archive ends early")


def zip_members(source: Path | Stream) -> Iterator[tuple[str, Stream | None]]:
    with zipfile.ZipFile(source) as archive:
        for member in archive.infolist():
            if stat.S_ISLNK(member.external_attr >> 16):
                yield member.filename, None
            elif not member.filename.endswith(("/", "\\")):
                with archive.open(member) as content:
                    yield member.filename.replace("\\", "/"), content


class Unpacker:
    """Writes what comes out of one packed file. Names from inside it never choose a path."""

    def __init__(self, new_path: Callable[[], Path], packed: Stream | None = None) -> None:
        self._new_path = new_path
        self._packed = packed
        self._packed_bytes = os.fstat(packed.fileno()).st_size if packed else 0
        self._unpacked = 0
        self._written = 0
        self._members = 0

    def count_member(self) -> None:
        self._members += 1
        limits.ARCHIVE_MEMBERS.check(self._members)

    def count_bytes(self, size: int) -> None:
        """Bounds the time: a tar's members are unpacked even to be skipped."""
        self._unpacked += size
        if self._packed and self._unpacked > 16 * FREE_BYTES:
            limits.EXPANSION.check(self._unpacked // self._packed_bytes)

    def save(self, stream: Stream, encoding: str | None = None) -> Path:
        path = self._new_path()
        decoder = codecs.getincrementaldecoder(encoding)("replace") if encoding else None
        with path.open("wb") as target:
            while block := stream.read(BLOCK_BYTES):
                self._written += len(block)
                if self._packed and self._written > FREE_BYTES:  # bounds the disk
                    limits.EXPANSION.check(self._written // max(1, self._packed.tell()))
                target.write(decoder.decode(block).encode() if decoder else block)
        return path
