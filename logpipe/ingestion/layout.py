"""Labels from a recording's path: key=value folders, and --layout."""

import re
from typing import TYPE_CHECKING

from logpipe.errors import UsageError
from logpipe.ingestion.walk import Place
from logpipe.model.labels import is_label_key
from logpipe.model.problems import Code, Problem

if TYPE_CHECKING:
    from logpipe.ingestion.recording import Recording

_FIELD = re.compile(r"\{([^{}]*)\}|\*")


class Labeller:
    """Flags override --layout, which overrides key=value folders."""

    def __init__(self, flags: dict[str, str], layout: str | None) -> None:
        self._flags = flags
        self._layout = _Layout(layout) if layout else None

    def labels(self, recording: "Recording") -> tuple[dict[str, str], list[Problem]]:
        from_layout = self._layout.labels(recording) if self._layout else {}
        problems = []
        if self._layout and from_layout is None:
            message = (
                f"does not fit --layout {self._layout.pattern}, so it lacks those labels. "
                "Set them with `logpipe label`."
            )
            problems.append(Problem(Code.LAYOUT_MISMATCH, message, recording.path))
        return _folder_labels(recording.places[0]) | (from_layout or {}) | self._flags, problems

    def describe(self, place: Place) -> object:
        """Return all that the labels of a file at this place, or of its members, depend on."""
        layout = self._layout and (self._layout.pattern, place.parts)
        return layout, sorted((_folder_labels(place) | self._flags).items()), sorted(self._flags)


def _folder_labels(place: Place) -> dict[str, str]:
    pairs = (folder.partition("=") for folder in place.typed + place.folders)
    return {key: value for key, _, value in pairs if value and is_label_key(key)}


class _Layout:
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

    def labels(self, recording: "Recording") -> dict[str, str] | None:
        """Read the labels, or return None if the path does not fit."""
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
