"""One row of a console's table of layers, in the layout of any version."""

import re

from logpipe.formats.openvino.layers import STATUSES, CounterRow

NUMBER = r"\d{1,15}(?:\.\d{1,20})?(?:e[+-]?\d\d?)?"

# Fields may touch or be empty, so only their keywords separate them.
_KEYWORD = re.compile(r"(execType|realTime(?: \(ms\))?|cpuTime \(ms\)|cpu|proportion):")
_STATUS = re.compile(rf"(?:Status\.)?({'|'.join(STATUSES)})$")
_NUMBER = re.compile(NUMBER, re.ASCII)
_DURATION = re.compile(r"(\d{1,4}):(\d\d):(\d\d(?:\.\d{6})?)", re.ASCII)


def parse_row(text: str, whole: bool) -> CounterRow | None:
    head, _, tail = text.rpartition("layerType:")
    head = head.rstrip()
    status = _STATUS.search(head, max(0, len(head) - 30))
    op_type, *rest = (part.strip() for part in _KEYWORD.split(tail))
    if not whole:  # its last field may be cut
        rest = rest[:-2]
    fields = dict(zip(rest[::2], rest[1::2], strict=True))
    if "realTime (ms)" in fields:
        real, cpu = _plain(fields["realTime (ms)"]), _plain(fields.get("cpuTime (ms)", ""))
    else:
        real, cpu = unlabelled_ms(fields.get("realTime", "")), unlabelled_ms(fields.get("cpu", ""))
    if not status or real is None:
        return None
    # Early GPU tables join a long name to its status with a colon.
    name = head[: status.start()].removesuffix(":").strip()
    return CounterRow(name, status[1], op_type, fields.get("execType", ""), real, cpu)


def unlabelled_ms(text: str) -> float | None:
    """Read a time whose form gives its unit: h:mm:ss, ms with a point, or whole microseconds."""
    if duration := _DURATION.fullmatch(text):
        hours, minutes, seconds = map(float, duration.groups())
        return round(((hours * 60 + minutes) * 60 + seconds) * 1000, 3)
    value = _plain(text)
    return value if value is None or "." in text else value / 1000


def _plain(text: str) -> float | None:
    return float(text) if _NUMBER.fullmatch(text) else None
