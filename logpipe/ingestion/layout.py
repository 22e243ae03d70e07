"""Labels from a recording's path: key=value folders, and --layout."""

import re

from logpipe.errors import UsageError
from logpipe.ingestion.discovery import Recording
from logpipe.labels import is_label_key

_FIELD = re.compile(r"\{([^{}]*)\}|\*")


def folder_labels(recording: Recording) -> dict[str, str]:
    place = recording.places[0]
    pairs = (folder.partition("=") for folder in place.typed + place.folders)
    return {key: value for key, _, value in pairs if value and is_label_key(key)}


class Layout:
    """A pattern such as `{device}/{build}`, matched from the folder given. `*` skips a part."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self._levels = pattern.replace("\\", "/").strip("/").split("/")
        self._keys = [found[1] for found in _FIELD.finditer(pattern) if found[0] != "*"]
        stray = set(_FIELD.sub("", pattern)) & set("{}")
        repeated = len(set(self._keys)) < len(self._keys)
        if not self._keys or stray or repeated or not all(map(is_label_key, self._keys)):
            raise UsageError(
                f"--layout takes a pattern such as '{{device}}/{{build}}', each label named once "
                f"and none of them run or source, not {pattern!r}."
            )
        self._regex = re.compile("/".join(map(_level_regex, self._levels)), re.DOTALL)

    def labels(self, recording: Recording) -> dict[str, str] | None:
        """None if the path does not fit."""
        parts = list(recording.places[0].folders)
        # A bare {key} stands for a folder. Otherwise a stray file would give its name as a label.
        if not recording.whole_folder and not _FIELD.fullmatch(self._levels[-1]):
            parts.append(recording.files[0].name)
        found = self._regex.fullmatch("/".join(parts[: len(self._levels)]))
        if not found:
            return None
        return {
            key: value.removeprefix(f"{key}=")
            for key, value in zip(self._keys, found.groups(), strict=True)
        }


def _level_regex(level: str) -> str:
    pieces = re.split(r"(\{[^{}]*\}|\*)", level)
    return "".join(
        "[^/]*" if piece == "*" else "([^/]+)" if piece.startswith("{") else re.escape(piece)
        for piece in pieces
    )
