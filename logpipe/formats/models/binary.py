"""What both model parsers share: bounded access to untrusted bytes, and sizes of tensors."""

import math
import re
from collections.abc import Sequence
from mmap import mmap

MOST_FIELDS = 2_000_000
MOST_DIMENSIONS = 32
_BYTES_PER_FIELD = 32  # text counts as one field for each stretch of this length
_LARGEST_COUNT = 1 << 62


class DamagedModel(Exception):
    """The bytes are not a whole model. The argument completes "the model cannot be read: ..."."""


class ModelTooLarge(Exception):
    """The graph has more than MOST_FIELDS fields."""


class ModelBytes:
    """A file's bytes. Every read is counted, as damaged offsets can point at one part for ever."""

    def __init__(self, data: bytes | mmap) -> None:
        self.data = data
        self.size = len(data)
        self._fields_left = MOST_FIELDS

    def count_fields(self, fields: int = 1) -> None:
        self._fields_left -= fields
        if self._fields_left < 0:
            raise ModelTooLarge

    def count_text(self, length: int) -> None:
        self.count_fields(length // _BYTES_PER_FIELD)

    def check_range(self, start: int, length: int) -> None:
        if start < 0 or start + length > self.size:
            raise DamagedModel("a part of it lies past the end of the file")

    def text(self, start: int, length: int) -> str:
        self.check_range(start, length)
        self.count_text(length)
        return self.data[start : start + length].decode("utf-8", "backslashreplace")


def product(sizes: Sequence[int | None] | None) -> int | None:
    """Multiply sizes. The result is None if any is unknown."""
    if sizes is None or None in sizes:
        return None
    result = math.prod(size for size in sizes if size is not None)
    if not 0 <= result < _LARGEST_COUNT:
        raise DamagedModel("a tensor has an impossible size")
    return result


def size_in_bytes(shape: Sequence[int | None] | None, dtype: str | None) -> int | None:
    """Compute a dense tensor's size from the bits in the name of its type, such as f32 or i4."""
    bits = re.search(r"\d+", "8" if dtype == "bool" else dtype or "")
    total = product([product(shape), int(bits[0])]) if bits else None
    return None if total is None else -(-total // 8)
