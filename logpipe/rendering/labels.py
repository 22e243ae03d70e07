"""Long names made short enough for a plot or a file name, and still different from each other."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

# Whole parts of a path are dropped first, then single words.
_PARTS = (re.compile(r"[^/;]*[/;]+|[^/;]+"), re.compile(r"[^\W_]+[_/;. ]*|.", re.DOTALL))
_LEAST_KEPT = 0.6  # of the width; a part that would leave less is cut finer instead
_SLUG_LENGTH = 60


def shortened(name: str, width: int) -> str:
    """Cut the middle out of a name that is longer than `width`."""
    head = (width - 1) // 2
    return name if len(name) <= width else f"{name[:head]}…{name[head + 1 - width :]}"


def distinct(names: Sequence[str], width: int) -> list[str]:
    """Shorten names to `width` by dropping the parts that most of them share."""
    if all(len(name) <= width for name in names):
        return list(names)
    short = _shorten_together(frozenset(names), width)
    return [short[name] for name in names]


def slug(words: Iterable[str]) -> str:
    """Join words to a file name. Where that loses letters, a digest keeps names apart."""
    whole = " ".join(words)
    name = "-".join(re.findall(r"[a-z0-9]+", whole.lower()))
    if name and len(name) <= _SLUG_LENGTH and whole.isascii():
        return name
    return f"{name[:_SLUG_LENGTH].rstrip('-')}-{digest(whole)}".lstrip("-")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:6]


@lru_cache(maxsize=256)
def _shorten_together(names: frozenset[str], width: int) -> dict[str, str]:
    short = {name: name for name in names}
    for pattern in _PARTS:
        parts = {name: pattern.findall(text) for name, text in short.items()}
        uses = Counter(part for each in parts.values() for part in set(each))
        for name in sorted(names):
            others = {text for other, text in short.items() if other != name}
            short[name] = _drop_common(parts[name], uses, width, others)
    return {name: shortened(text, width) for name, text in short.items()}


def _drop_common(parts: list[str], uses: Counter[str], width: int, others: set[str]) -> str:
    """Drop parts until the rest fits: the commonest first, and of equals the middle ones."""
    order = sorted(range(len(parts)), key=lambda i: (-uses[parts[i]], abs(i - len(parts) / 2.2)))
    text = "".join(parts)
    for index in order[:-1]:
        if len(text) <= width:
            break
        trial = [*parts[:index], "…", *parts[index + 1 :]]
        shorter = re.sub("…+", "…", "".join(trial))
        if shorter not in others and len(shorter) >= _LEAST_KEPT * width:
            parts, text = trial, shorter
    return text
