"""Reads the fields of a protobuf message by number. Long fields are stepped over, not copied."""

from collections import defaultdict

from logpipe.formats.models.binary import DamagedModel, ModelBytes

_VARINT, _FIXED64, _LENGTH, _FIXED32 = 0, 1, 2, 5


class Message:
    def __init__(self, source: ModelBytes, part: range) -> None:
        self._source = source
        source.count_fields(4)  # an empty message takes memory too
        self._fields: dict[int, list[int | range]] = defaultdict(list)
        at = part.start
        while at < part.stop:
            key, at = self._varint(at)
            number, wire_type = key >> 3, key & 7
            if not number or wire_type not in (_VARINT, _FIXED64, _LENGTH, _FIXED32):
                raise DamagedModel("it holds bytes that are no protobuf field")
            if wire_type in (_FIXED64, _FIXED32):
                at += 8 if wire_type == _FIXED64 else 4
                continue
            value, at = self._varint(at)
            if wire_type == _VARINT:
                self._fields[number].append(value)
            elif value < 0:
                raise DamagedModel("a field has a negative length")
            else:
                self._fields[number].append(range(at, at + value))
                at += value
        if at > part.stop:
            raise DamagedModel("a part of it lies past the end of the file or of its parent")

    def has(self, field: int) -> bool:
        return field in self._fields

    def integers(self, field: int) -> list[int]:
        """Read a repeated integer, packed or not."""
        found = []
        for value in self._fields.get(field, ()):
            if isinstance(value, int):
                found.append(value)
                continue
            at = value.start
            while at < value.stop:
                number, at = self._varint(at)
                found.append(number)
        return found

    def integer(self, field: int) -> int:
        return (self.integers(field) or [0])[-1]

    def texts(self, field: int) -> list[str]:
        return [self._source.text(part.start, len(part)) for part in self._parts(field)]

    def text(self, field: int) -> str:
        return (self.texts(field) or [""])[-1]

    def messages(self, field: int) -> list["Message"]:
        return [Message(self._source, part) for part in self._parts(field)]

    def message(self, field: int) -> "Message":
        """Read a nested message. An absent one is empty."""
        return Message(self._source, (self._parts(field) or [range(0)])[-1])

    def _parts(self, field: int) -> list[range]:
        return [value for value in self._fields.get(field, ()) if isinstance(value, range)]

    def _varint(self, at: int) -> tuple[int, int]:
        """Read a signed 64-bit number, and return it with the offset after it."""
        self._source.count_fields()
        value = 0
        for length, byte in enumerate(self._source.data[at : at + 10]):
            value |= (byte & 0x7F) << (7 * length)
            if byte < 0x80:
                return (value + (1 << 63)) % (1 << 64) - (1 << 63), at + length + 1
        raise DamagedModel("a number in it has no end")
