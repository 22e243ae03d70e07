"""Rejoins the long lines that a terminal broke at its width before they were copied."""

import re
from collections import Counter
from itertools import islice, pairwise

_WIDTHS = range(60, 400)
_TRIMMED = 40  # the most blanks that copying may have taken from the end of a piece
_MOST_PIECES = 40
_SAMPLE = 8


def rejoin(rows: list[str], record: re.Pattern[str]) -> list[str]:
    """Join pieces wherever that gives one whole `record`. Rows keep their places in the list."""
    lengths = [len(row) - row.endswith("\r") for row in rows]
    before_tails = Counter(n for n, tail in pairwise(lengths) if 0 < tail < n and n in _WIDTHS)
    if not before_tails:
        return rows
    for width in sorted({max(before_tails), before_tails.most_common(1)[0][0]}, reverse=True):
        longer = sum(n > width for n in lengths)  # notes around the paste, if it is wrapped
        if longer > before_tails[width]:
            continue
        pairs = enumerate(pairwise([0, *lengths]))
        starts = list(islice((at for at, (before, n) in pairs if n == width != before), _SAMPLE))
        if not (longer or any("\t" in row for row in rows)):  # pieces may have lost their blanks
            shorter = [at for at, n in enumerate(lengths) if width - _TRIMMED <= n < width]
            starts += shorter[:: len(shorter) // _SAMPLE + 1]
        broken = [rows[at] for at in starts if _join(rows, at, width, record)]
        # A record that is whole without the next line proves little: that may be any number.
        certain = any(not record.fullmatch(row.rstrip()) for row in broken)
        if certain or (len(broken) > 2 and not longer):
            return _joined(rows, width, record)
    return rows


def _joined(rows: list[str], width: int, record: re.Pattern[str]) -> list[str]:
    done: list[str] = []
    while (index := len(done)) < len(rows):
        text, pieces = _join(rows, index, width, record) or (rows[index], 1)
        empty = [""] * (pieces - 1)
        # The list's last row is the one without a line end.
        done += [*empty, text] if index + pieces == len(rows) else [text, *empty]
    return done


def _join(
    rows: list[str], start: int, width: int, record: re.Pattern[str]
) -> tuple[str, int] | None:
    """Find the record that begins at `start` and has several pieces, and count those."""
    text = last = rows[start].removesuffix("\r")
    if not width - _TRIMMED <= len(text) <= width:
        return None
    whole, found = bool(record.fullmatch(text.rstrip())), None
    for count, row in enumerate(rows[start + 1 : start + _MOST_PIECES], 1):
        trimmed = width - _TRIMMED <= len(last) < width and not last.endswith(" ")
        if len(last) != width and not trimmed:
            break
        last = row.removesuffix("\r")
        if len(last) > width:
            break
        text = text.ljust(count * width) + last
        if last.strip() and record.fullmatch(text.rstrip()):
            whole, found = True, (text, count + 1)
        elif whole:
            break
    # If the record is whole without the first piece, that piece was a line of its own.
    return None if found and record.fullmatch(found[0][width:].rstrip()) else found
