"""Ties a console log to its exports, which together are one run."""

from collections.abc import Iterator, Sequence

from logpipe.formats.api import HEAD_BYTES, Claim, File, ParseContext
from logpipe.formats.trtexec import console, exports
from logpipe.formats.trtexec.launch import Launch
from logpipe.model.problems import Code


def claim(files: Sequence[File]) -> Iterator[Claim]:
    """Claim the exports of a folder, each with the console that names it, or with the only one."""
    left = [file for file in files if exports.option_of(file.head)]
    if not left:
        return
    consoles = [file for file in files if b"TensorRT.trtexec" in file.head]
    for log in consoles:
        if own := [each for each in left if len(consoles) == 1 or _names(log, each)]:
            yield Claim([log, *own])
            left = [each for each in left if each not in own]
    stems: dict[str, list[File]] = {}
    for file in left:
        stem = file.name.lower().replace("times", "").replace("profile", "")
        stems.setdefault(stem, []).append(file)
    yield from map(Claim, stems.values())


def read(context: ParseContext) -> None:
    kinds = [(file, exports.option_of(file.read(0, HEAD_BYTES))) for file in context.files]
    launches = [each for file, kind in kinds if not kind for each in console.read(context, file)]
    alone: dict[str, Launch] = {}
    for file, kind in kinds:
        if not kind:
            continue
        # A later launch overwrites the export of an earlier one.
        named = [each for each in launches if each.file_of(kind).name == file.name]
        owner = named[-1] if named else launches[0] if len(launches) == 1 else None
        if owner and exports.add(owner, file):
            continue
        # With no console, the times and the profile that were claimed together are one run.
        key = file.path if launches else ""
        if key not in alone:
            alone[key] = Launch(context.new_run("trtexec"))
        exports.add(alone[key], file)
        if owner:
            message = "this export disagrees with the console beside it, so it is a run of its own."
            alone[key].run.note(Code.MIXED_RUNS, message, path=file.path)
    for launch in (*launches, *alone.values()):
        launch.finish()


def _names(log: File, export: File) -> bool:
    return any(f"{before}{export.name}".encode() in log.head for before in "=/\\")
