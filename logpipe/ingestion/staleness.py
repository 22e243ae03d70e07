"""Tells whether reading a stored recording's bytes again could give other results."""

import zlib
from collections.abc import Mapping
from typing import Any

from logpipe.formats import registry
from logpipe.ingestion.recording import Recording
from logpipe.model.problems import InputRejected
from logpipe.store.catalogue import INCOMPLETE, StoredRecording

_VERSIONS = sorted((each.name, each.version) for each in registry.FORMATS)
# It fits an INTEGER, and is neither INCOMPLETE nor the 1 of format 1.
READERS_VERSION = zlib.crc32(repr(_VERSIONS).encode()) >> 1 | 2


def is_stale(stored: StoredRecording, recording: Recording, options: Mapping[str, Any]) -> bool:
    if stored.readers_version == INCOMPLETE or has_other_options(stored, options):
        return True
    if stored.readers_version == READERS_VERSION:
        return False
    try:  # a new format, or a new marker, can find runs in a file that is already stored
        formats = registry.detect(recording.owner, recording.files)
        return any(each.version > stored.formats.get(each.name, 0) for each in formats)
    except (OSError, InputRejected):
        return True  # reading it will say why


def has_other_options(stored: StoredRecording, given: Mapping[str, Any]) -> bool:
    """Tell whether an option of its formats was given another value. An omitted one stands."""
    return any(given.get(name, value) != value for name, value in stored.options.items())
