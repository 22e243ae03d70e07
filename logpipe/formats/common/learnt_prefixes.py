"""Learns an unfamiliar line prefix from what stands before a producer's unmistakable lines."""

import re
from collections import Counter
from itertools import groupby

from logpipe.formats.common.prefixes import (
    LONGEST_PREFIX,
    VARYING,
    Stream,
    split_prefix,
    split_unfamiliar,
    steady_words,
)

_PARTS = (*VARYING, r"\d++", r"\s++")
_PART = re.compile("|".join(f"({part})" for part in _PARTS) + "|.", re.ASCII)
_MOST_SHAPES = 200
_MOST_SIGHTINGS = 10_000


class Landmarks:
    """How to know one producer's lines. polars must accept `starts` and `others` too."""

    def __init__(self, starts: str, *, lead: str = "", others: str = "", long: str = "") -> None:
        """`starts` matches how some of its lines begin, and `lead` what it may itself print
        before those, such as a level. `others` matches anywhere in further lines that show a
        process to be this producer, but do not show where a prefix ends. `long` matches the whole
        of each line that a terminal may wrap, and never two such lines together.
        Begin each choice in `starts` with a plain character, or the search is ten times slower.
        """
        self.starts = re.compile(starts)
        self.lead = re.compile(rf"(?:{lead})\s*$")
        self.any = f"{starts}|{others}" if others else starts
        self.long = re.compile(long, re.ASCII) if long else None


class LearntPrefixes:
    """The unfamiliar prefixes of one file. It is true once it has learnt one."""

    def __init__(self, landmarks: Landmarks) -> None:
        self._landmarks = landmarks
        self._shapes: set[str] = set()
        self._sightings: list[tuple[str, list[str]]] = []  # a landmark, and its prefix's words
        self._pattern: re.Pattern[str] | None = None
        self._naming: list[int] = []  # which of a prefix's words name its stream

    def __bool__(self) -> bool:
        return bool(self._shapes)

    def learn(self, text: str) -> None:
        """Look at what stands before the first landmark of each line."""
        last_start = -1
        plain = {""}
        for landmark in self._landmarks.starts.finditer(text):
            end = landmark.start()
            nearby = max(0, end - LONGEST_PREFIX)
            start = max(text.rfind("\n", nearby, end), text.rfind("\r", nearby, end)) + 1
            if start == last_start or start < nearby:
                continue
            last_start, before = start, text[start:end]
            if before not in plain and not self._learn_from(before, landmark[0]):
                plain.add(before)

    def _learn_from(self, before: str, landmark: str) -> bool:
        rest = self._landmarks.lead.sub("", split_prefix(before)[0], count=1)
        prefix = split_unfamiliar(rest)[0].strip().rstrip("\"'")  # a spreadsheet's quote is none
        if prefix and len(self._shapes) < _MOST_SHAPES:
            self._shapes.add(_PART.sub(_any_like, prefix))
            self._pattern = None
        if prefix and len(self._sightings) < _MOST_SIGHTINGS:
            self._sightings.append((landmark, steady_words(prefix)))
        return bool(prefix)

    def split(self, row: str, outer: Stream) -> tuple[str, Stream]:
        """Remove a learnt prefix, and any well-known ones behind it."""
        if not self._pattern:
            shapes = "|".join(sorted(self._shapes, key=lambda shape: (-len(shape), shape)))
            self._pattern = re.compile(rf"\s*+(?:{shapes})[ \t]?", re.ASCII)
            places = range(max(len(words) for _, words in self._sightings))
            self._naming = [place for place in places if self._names_writers(place)]
        if not (prefix := self._pattern.match(row)):
            return row, outer
        if self._naming:
            words = steady_words(prefix[0])
            name = " ".join(words[place] for place in self._naming if place < len(words))
            outer = Stream(name).within(outer)
        rest, inner = split_prefix(row[prefix.end() :])
        return rest, inner.within(outer)

    def _names_writers(self, place: int) -> bool:
        """Tell a word that names writers working side by side from a counter or a category.

        Writers take turns, each prints several landmarks, and they print the same ones. Those
        that merely follow each other need no splitting, because readers see where a run begins.
        """
        seen = [(words[place], mark) for mark, words in self._sightings if place < len(words)]
        writers, pairs = {word for word, _ in seen}, set(seen)
        turns = sum(1 for _ in groupby(word for word, _ in seen))
        shared = max(Counter(mark for _, mark in pairs).values())
        return turns > len(writers) and len(pairs) >= 2 * len(writers) and shared > 1


def _any_like(part: re.Match[str]) -> str:
    if not part.lastindex:
        return re.escape(part[0])
    # Numbers and levels are often padded to one width.
    return r"\s*+" if part[0].isspace() else rf" *+(?:{_PARTS[part.lastindex - 1]}) *?"
