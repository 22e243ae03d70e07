"""Numbers with units for people to read, and text from logs made harmless where it is shown."""

import re
from collections.abc import Sequence

# Control characters, and the marks that reorder or break a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_FORMULA = ("=", "+", "-", "@", "\t", "\r")
MISSING = "-"


def storable(text: str) -> str:
    """Return valid Unicode. The invalid bytes of a file name or argument become escapes."""
    if text.isascii():
        return text
    try:
        return text.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
    except UnicodeEncodeError:
        return text.encode("utf-8", "backslashreplace").decode()


def for_terminal(text: str) -> str:
    """Return one line that cannot move the cursor, change colours or set a window title."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def for_markdown(text: str) -> str:
    """Return one line with no markup, link or mention."""
    return _MARKDOWN.sub(r"\\\g<0>", for_terminal(text))


def for_spreadsheet(text: str) -> str:
    """Return a cell that a spreadsheet will not take for a formula."""
    text = for_terminal(text)
    return "'" + text if text.lstrip().startswith(_FORMULA) else text


def sql_literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def sql_identifier(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def figure(value: float) -> str:
    """Write three significant digits or more, and never an exponent."""
    size = abs(value)
    if size == 0 or size >= 100:
        return f"{value:,.0f}"
    decimals = 1 if size >= 10 else 2 if size >= 1 else 3 if size >= 0.01 else 4
    return f"{value:.{decimals}f}"


def milliseconds(value: float | None) -> str:
    if value is None:
        return MISSING
    return f"{figure(value / 1000)} s" if abs(value) >= 10_000 else f"{figure(value)} ms"


def size(value: float | None) -> str:
    if value is None:
        return MISSING
    for unit, power in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if abs(value) >= 1 << power:
            return f"{figure(value / (1 << power))} {unit}"
    return f"{value:,.0f} B"


def percent(share: float | None) -> str:
    return MISSING if share is None else f"{share:.1%}"


def quantity(value: float | None, unit: str) -> str:
    """Write a value in any unit of the views."""
    if value is None:
        return MISSING
    if show := {"ms": milliseconds, "bytes": size, "share": percent}.get(unit):
        return show(value)
    return figure(value) + {"1/s": "/s", "count": "", "number": ""}.get(unit, f" {unit}")


def signed_ms(value: float) -> str:
    return ("+" if value > 0 else "") + milliseconds(value)


def natural_key(name: str | None) -> str:
    """Return the sort key that puts cam-9 before cam-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name or "")


def counted(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def listed(items: Sequence[str], most: int, separator: str = ", ") -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return separator.join(items[:most]) + more
