"""The layout of each kind of CTF event: as `metadata` declares it, or as GstShark 0.8 writes it."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from logpipe.formats.gstreamer.records import RECORDS
from logpipe.model.problems import Code, InputRejected

HEADER = np.dtype([("id", "<u2"), ("time", "<u4")])  # the time is in microseconds
CPU_ID = 1
LONGEST_NAME = 1024
_STRING = "s"

_BLOCK = re.compile(
    r"\bevent\s*\{\s*name\s*=\s*\"?(\w+)\"?\s*;\s*id\s*=\s*(\d{1,4})\s*;\s*stream_id\s*=\s*\d+\s*;"
    r"\s*(?:fields\s*:=\s*struct\s*\{((?:[^{}]|\{[^{}]*+\})*+)\}\s*;\s*)?\}\s*;"
)
_FIELD = re.compile(r"\s*(?:string\s|(integer|floating_point)\s*\{([^{}]*)\})\s*([^\s;{}]+)\s*;")
_SIZE = re.compile(r"(?:size|mant_dig)\s*=\s*(\d+)")
_CODES = {"integer": {"8": "B", "16": "H", "32": "I", "64": "Q"}, "floating_point": {"24": "f"}}
_AS_IN_TEXT = {"proc_time": "proctime", "scheduling": "scheduletime", "bps": "bitrate"}
_PERIODIC = ("framerate", "bitrate", "cpuusage")
_STORED = ("proctime", "interlatency", "scheduletime", "queuelevel", "buffer", *_PERIODIC)


@dataclass(frozen=True)
class EventLayout:
    id: int
    record: str
    fields: tuple[tuple[str, str], ...]  # each name, and its numpy code or _STRING

    @cached_property
    def numbers(self) -> dict[str, str]:
        return {name: code for name, code in self.fields if code != _STRING}

    @cached_property
    def tail(self) -> np.dtype[np.void]:
        """The numbers that end an event."""
        return np.dtype([(name, f"<{code}") for name, code in self.numbers.items()])

    @property
    def stored(self) -> bool:
        return self.record in _STORED

    @property
    def number_per_subject(self) -> bool:
        """Its fields are cores, or (before GstShark 0.5.2) pads."""
        return self.record in _PERIODIC and len(self.numbers) == len(self.fields)

    @cached_property
    def gaps(self) -> list[int]:
        """The number of bytes before each string, and after the last."""
        gaps = [HEADER.itemsize]
        for _, code in self.fields:
            if code == _STRING:
                gaps.append(0)
            else:
                gaps[-1] += np.dtype(code).itemsize
        return gaps


def _usual(event_id: int, record: str, fields: str) -> EventLayout:
    pairs = [field.partition(":")[::2] for field in fields.split()]
    return EventLayout(event_id, record, tuple(pairs))


USUAL = (
    _usual(2, "proctime", "element:s time:Q"),
    _usual(3, "interlatency", "from_pad:s to_pad:s time:Q"),
    _usual(4, "framerate", "pad:s fps:Q"),
    _usual(5, "scheduletime", "pad:s time:Q"),
    _usual(
        6,
        "queuelevel",
        "queue:s size_bytes:I max_size_bytes:I size_buffers:I max_size_buffers:I "
        "size_time:Q max_size_time:Q",
    ),
    _usual(7, "bitrate", "pad:s bitrate:Q"),
    _usual(
        8, "buffer", "pad:s pts:Q dts:Q duration:Q offset:Q offset_end:Q size:Q flags:I refcount:I"
    ),
)


def cpu_layout(cores: int) -> EventLayout:
    return EventLayout(CPU_ID, "cpuusage", tuple((f"cpu{core}", "f") for core in range(cores)))


@lru_cache(maxsize=16)  # a fleet's traces share their metadata
def declared(metadata: str) -> tuple[tuple[EventLayout, ...], bool]:
    """Return the layouts that the text declares in full, and whether it ends with one."""
    layouts: dict[int, EventLayout] = {}
    end = 0
    for block in _BLOCK.finditer(metadata):
        name, event_id, fields = block[1], int(block[2]), block[3] or ""
        end = block.end()
        if name == "init":
            continue
        layout = EventLayout(event_id, _AS_IN_TEXT.get(name, name), _fields(name, fields))
        _check(layout)
        if layouts.setdefault(event_id, layout) != layout:
            raise InputRejected(
                Code.AMBIGUOUS,
                f"metadata gives the id {event_id} to two kinds of event, as GstShark 0.4.7 does "
                "with framerate and bitrate. Record them one at a time, or with a newer GstShark.",
            )
    return tuple(layouts.values()), end > 0 and not metadata[end:].strip()


def _fields(event: str, text: str) -> tuple[tuple[str, str], ...]:
    fields = []
    at = 0
    while field := _FIELD.match(text, at):
        number_type, details, name = field.groups()
        size = _SIZE.search(details or "")
        code = _CODES[number_type].get(size[1] if size else "") if number_type else _STRING
        if code is None:
            raise _misfit(event)
        name = name.removeprefix("_")
        fields.append((_AS_IN_TEXT.get(name, name), code))
        at = field.end()
    if text[at:].strip() or len(dict(fields)) < len(fields):
        raise _misfit(event)
    return tuple(fields)


def _check(layout: EventLayout) -> None:
    """Refuse a known event whose fields are not the ones that we understand."""
    if not layout.stored or (layout.number_per_subject and layout.fields):
        return
    names = 0 if layout.record == "cpuusage" else len(RECORDS[layout.record].key)
    needed = {name for name in RECORDS[layout.record].numbers if not name.startswith("max_")}
    strings = [index for index, (_, code) in enumerate(layout.fields) if code == _STRING]
    whole_numbers = {name for name, code in layout.numbers.items() if code != "f"}
    if strings != list(range(names)) or not needed <= whole_numbers:
        raise _misfit(layout.record)


def _misfit(event: str) -> InputRejected:
    return InputRejected(
        Code.DAMAGED,
        f"metadata declares fields for {event} that no known GstShark writes. If it is damaged, "
        "ingest datastream alone; otherwise record a text log with GST_DEBUG=GST_TRACER:7.",
    )
