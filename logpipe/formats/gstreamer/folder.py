"""The folder that GstShark or NNShark writes: a CTF pair, a live log, or both."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import PurePath

from logpipe.formats.api import Claim, File, ParseContext
from logpipe.formats.gstreamer import ctf, live, live_reused
from logpipe.model.problems import Code, InputRejected, Problem

# The default name. Copies to Windows lose its colons.
_DATED = re.compile(r"gstshark_(\d{4})-(\d\d)-(\d\d)_(\d\d)\D(\d\d)\D(\d\d)", re.ASCII)
_LIVE_LOG = re.compile(rb"(?:\xef\xbb\xbf)?t\r?\n(?:t\s|[cp] \d|\d+ [-.\d])")
_NAMES = ("datastream", "metadata", "log_metadata", "log")


def claim(files: Sequence[File]) -> Iterator[Claim]:
    """Claim the files in the order of `_NAMES`, which is how `read` knows a renamed stream."""
    named = {_role(file): file for file in files}
    streams = [file for file in files if file.head.startswith(ctf.MAGIC)]
    stream = named.get("datastream")
    if stream and not ctf.MAGIC.startswith(stream.head[: len(ctf.MAGIC)]):
        stream = None
    stream = stream or (streams[0] if len(streams) == 1 else None)
    metadata, names, log = (named.get(name) for name in _NAMES[1:])
    if metadata and not (stream or b"CTF 1.8" in metadata.head):
        metadata = None
    if log and not (names or _LIVE_LOG.match(log.head)):
        log = None
    buffers = [file for file in files if names and file.name.startswith(live.BUFFER_PREFIX)]
    if own := [file for file in (stream, metadata, names, log, *buffers) if file]:
        yield Claim(own, whole_folder=True)
    yield from (Claim([other]) for other in streams if other is not stream)


def read(context: ParseContext) -> None:
    files = {_role(file): file for file in context.files}
    first = context.files[0]
    is_stream = _role(first) == "datastream" or first.read(0, len(ctf.MAGIC)) == ctf.MAGIC
    stream = first if is_stream else None

    if names := files.get("log_metadata"):
        buffers = [file for file in context.files if file.name.startswith(live.BUFFER_PREFIX)]
        live_reused.read(context, names, files.get("log"), buffers)
    elif log := files.get("log"):
        message = "is an NNShark log, but only log_metadata names its elements. Ingest the folder."
        context.note(Problem(Code.MISSING_FILE, message, log.path))
    if stream and (run := ctf.read(context, stream, files.get("metadata"))):
        run.recorded_at = _started(stream)
    elif stream and stream.size < ctf.FIRST_EVENT:
        ctf.note_empty(context.runs[0] if context.runs else context.new_run("gstshark-ctf"), stream)
    if context.runs or context.problems:
        return
    if stream:
        message = "a trace with no events, which NNShark leaves whenever its plugin is loaded."
        raise InputRejected(Code.SKIPPED, message)
    message = "describes a GstShark trace, but its datastream is not here. Ingest the folder."
    raise InputRejected(Code.MISSING_FILE, message, first.path)


def _role(file: File) -> str:
    """Browsers and editors add `.txt` to a name that has no extension."""
    return file.name.removesuffix(".txt")


def _started(stream: File) -> datetime | None:
    """Local time, from the folder's name. A folder that was given itself is not in `path`."""
    folder = PurePath(stream.path).parent.name or PurePath(stream.content).parent.name
    if date := _DATED.match(folder):
        year, month, day, hour, minute, second = map(int, date.groups())
        with suppress(ValueError):
            return datetime(year, month, day, hour, minute, second)
    return None
