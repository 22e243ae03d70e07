"""Reads the tables of a FlatBuffer by field number, checking every offset."""

import struct
from typing import Self

from logpipe.formats.models.binary import ModelBytes


class FlatTable:
    def __init__(self, source: ModelBytes, start: int) -> None:
        self._source = source
        self._start = start
        self._vtable = start - self._read("i", start)
        self._vtable_size = self._read("H", self._vtable)

    @classmethod
    def root(cls, source: ModelBytes) -> Self:
        source.check_range(0, 4)
        return cls(source, struct.unpack_from("<I", source.data)[0])

    def number(self, field: int, code: str) -> int:
        """Read an integer with this `struct` code. An absent field is 0."""
        at = self._locate(field)
        return 0 if at is None else self._read(code, at)

    def text(self, field: int) -> str:
        return self._source.text(*self.vector(field, 1))

    def integers(self, field: int) -> list[int]:
        start, length = self.vector(field, 4)
        self._source.count_fields(length)
        return list(struct.unpack_from(f"<{length}i", self._source.data, start))

    def tables(self, field: int) -> list["FlatTable"]:
        start, length = self.vector(field, 4)
        slots = range(start, start + 4 * length, 4)
        self._source.count_fields(length)
        return [FlatTable(self._source, slot + self._read("I", slot)) for slot in slots]

    def vector(self, field: int, item_bytes: int) -> tuple[int, int]:
        """Find where a vector's items start and how many there are, without reading them."""
        at = self._locate(field)
        if at is None:
            return 0, 0
        at += self._read("I", at)
        length = self._read("I", at)
        self._source.check_range(at + 4, length * item_bytes)
        return at + 4, length

    def _locate(self, field: int) -> int | None:
        self._source.count_fields()
        slot = 4 + 2 * field
        offset = self._read("H", self._vtable + slot) if slot < self._vtable_size else 0
        return self._start + offset if offset else None

    def _read(self, code: str, at: int) -> int:
        self._source.check_range(at, struct.calcsize(code))
        value: int = struct.unpack_from("<" + code, self._source.data, at)[0]
        return value
