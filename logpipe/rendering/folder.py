"""The output folder. A manifest lists what we wrote there, and nothing else is ever touched."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from logpipe import files
from logpipe.errors import LogpipeError

MANIFEST = ".logpipe-files"
# The manifest is a file like any other, so its lines are not trusted to stay in the folder.
_OUR_NAMES = re.compile(r"index\.html|plots/[a-z0-9-]+\.png|runs/[a-f0-9]+\.js")


def claim(folder: Path, names: Iterable[str]) -> None:
    """Remove what the last run wrote, and reserve `names`. Any other file there is an error."""
    if folder.exists() and not folder.is_dir():
        raise LogpipeError(f"{folder} is a file. Give --out a folder.")
    wanted, ours = set(names), _listed(folder)
    for name in sorted(wanted - ours):
        if not _OUR_NAMES.fullmatch(name):
            raise ValueError(f"{name!r} cannot be the name of an output file")
        if os.path.lexists(folder / name):
            raise LogpipeError(
                f"{folder / name} was not written by logpipe, and was left untouched. "
                "Move it away, or name another folder with --out."
            )
    folder.mkdir(parents=True, exist_ok=True)
    for name in ours - {"index.html"}:  # the old page stays until the new one replaces it
        (folder / name).unlink(missing_ok=True)
    # Listed before they are written, so that an interrupted run leaves no orphan.
    record(folder, wanted)


def record(folder: Path, names: Iterable[str]) -> None:
    write(folder / MANIFEST, "".join(f"{name}\n" for name in sorted(names)).encode())


def write(path: Path, content: bytes) -> None:
    """Write a file whole or not at all, and never through a link."""
    with files.replacing(path) as draft:
        path.parent.mkdir(exist_ok=True)
        draft.write_bytes(content)


def _listed(folder: Path) -> set[str]:
    try:
        lines = (folder / MANIFEST).read_text("utf-8", errors="replace").splitlines()
    except FileNotFoundError:
        return set()
    return set(filter(_OUR_NAMES.fullmatch, lines))
