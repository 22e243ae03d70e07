"""KEY=VALUE, as labels and as filters."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from logpipe.errors import UsageError
from logpipe.text import storable

KEY = re.compile(r"[^\W\d][\w.-]*")
BUILT_IN = ("run", "source")  # filters match them like labels, so no label may take the name


def parse_pairs(pairs: Iterable[str], flag: str) -> dict[str, str]:
    """Turn KEY=VALUE arguments into a dict. `flag` says where they came from, for errors."""
    parsed: dict[str, str] = {}
    for pair in pairs:
        key, _, value = storable(pair).partition("=")
        if not value or not KEY.fullmatch(key):
            raise UsageError(f"{flag} takes KEY=VALUE, such as device=cam-07, not {pair!r}.")
        if parsed.setdefault(key, value) != value:
            raise UsageError(f"{flag} gives {key} two values: {parsed[key]!r} and {value!r}.")
    return parsed


def is_label_key(key: str) -> bool:
    return bool(KEY.fullmatch(key)) and key not in BUILT_IN


def checked_labels(labels: Mapping[str, object]) -> dict[str, str]:
    """Return labels as they are stored. An invalid key raises."""
    for key in labels:
        if not is_label_key(key):
            raise UsageError(
                f"{key!r} cannot be a label. A key starts with a letter, holds no blanks, "
                f"and is not {' or '.join(BUILT_IN)}."
            )
    return {key: storable(str(value)) for key, value in labels.items()}


def join_shapes(shapes: Iterable[str]) -> str:
    """Write the label `shape`. Equal inputs count once, as not every log lists them all."""
    return ",".join(dict.fromkeys(shapes))


def wildcard_regex(pattern: str) -> str:
    """Translate a filter's value, in which `*` is the only wildcard, for DuckDB."""
    escaped = re.sub(r"[\\.+?^$|(){}\[\]]", r"\\\g<0>", pattern)
    return "(?s)" + re.sub(r"\*+", ".*", escaped)


def matches(pattern: str, value: str) -> bool:
    """Match a whole value against a pattern in which `*` is the only wildcard."""
    return fnmatchcase(value, pattern.replace("[", "[[]").replace("?", "[?]"))


def format_labels(labels: Mapping[str, str]) -> str:
    return " ".join(f"{key}={value}" for key, value in sorted(labels.items()))
