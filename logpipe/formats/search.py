"""Finds which formats' markers a piece of text holds."""

from collections.abc import Collection

from logpipe.formats.common.lines import decode


def find_markers(data: bytes, markers: Collection[str]) -> set[str]:
    """Return those of the lower-case `markers` that the text holds, in any case or colour."""
    text = decode(data).lower()
    return {marker for marker in markers if marker in text}
