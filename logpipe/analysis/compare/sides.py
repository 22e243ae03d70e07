"""The two sides: labels of stored runs, or a path that is read into a temporary database."""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from logpipe.defaults import PathLike
from logpipe.errors import LogpipeError
from logpipe.model.labels import KEY, is_label_key, parse_pairs
from logpipe.store.database import Database, open_read_only
from logpipe.store.selection import Where, condition, selected
from logpipe.text import storable

SideLike = PathLike | Mapping[str, str]

_NEXT_PAIR = re.compile(rf",(?={KEY.pattern}=)")  # any other comma belongs to a value
_REPORTED_ELSEWHERE = ("duplicate", "run_failed")  # a comparison has its own warnings for these


@dataclass(frozen=True)
class Side:
    name: str
    database: Database
    condition: str  # on the view `runs`
    keys: frozenset[str]  # the labels that define it
    prefix: str = ""  # for run names, which two temporary databases may share
    problems: tuple[str, ...] | None = None  # met while reading a path; None for stored runs
    copies: tuple[str, ...] = ()  # files of a path that repeat another's bytes
    where: Where = field(default_factory=dict)  # the filter that both sides share


@contextmanager
def opened(
    base: SideLike, candidate: SideLike, db: PathLike | None, where: Where
) -> Iterator[tuple[Side, Side]]:
    """Open both sides, each with a run or more. `db` is only opened for a side given by labels."""
    given = parse(base), parse(candidate)
    paths = [each for each in given if isinstance(each, Path)]
    with ExitStack() as stack:
        stored = stack.enter_context(open_read_only(db)) if len(paths) < 2 else None
        sides = []
        for each in given:
            if isinstance(each, Path):
                sides.append(stack.enter_context(from_path(each, paths, where)))
            else:
                assert stored
                sides.append(from_labels(each, stored, where))
        yield sides[0], sides[1]


def parse(side: SideLike) -> dict[str, str] | Path:
    """Tell labels from a path."""
    if isinstance(side, Mapping):
        return parse_pairs([f"{key}={value}" for key, value in side.items()] or [""], "a side")
    if isinstance(side, str) and "=" in side and KEY.fullmatch(side.partition("=")[0]):
        return parse_pairs(_NEXT_PAIR.split(side), "a side")
    if not os.path.exists(side):
        raise LogpipeError(
            f"{os.fspath(side)} does not exist. A side is a path, or labels such as build=412."
        )
    return Path(side)


def from_labels(labels: dict[str, str], database: Database, where: Where) -> Side:
    """Select stored runs, of which there must be some."""
    name = ",".join(f"{key}={value}" for key, value in labels.items())
    both = f"{condition(labels)} AND {condition(where)}"
    if not database.value(f"SELECT count(*) FROM runs WHERE {both}"):
        for wanted in (labels, where, {**where, **labels}):
            selected(database, wanted)  # raises, and lists the values that exist
        raise LogpipeError(f"--where leaves no run of {name}. Leave the sides' labels out of it.")
    return Side(name, database, both, frozenset(labels), where=where)


@contextmanager
def from_path(path: Path, paths: list[Path], where: Where) -> Iterator[Side]:
    """Read `path`, one of the sides' `paths`, into a temporary database."""
    from logpipe.ingestion.api import ingest  # brings polars, which stored runs do not need

    name = _short(path, paths)
    with tempfile.TemporaryDirectory(prefix="logpipe-") as folder:
        db = Path(folder, "side.duckdb")
        result = ingest(path.absolute() if str(path) == "-" else path, db=db)
        copies = tuple(each["path"] for each in result.problems if each["code"] == "duplicate")
        problems = tuple(
            f"{name}: {problem['path']}: {problem['message']}"
            for problem in result.problems
            if problem["severity"] != "info" and problem["code"] not in _REPORTED_ELSEWHERE
        )
        if not result.runs:
            advice = "`logpipe ingest --help` lists the formats."
            raise LogpipeError("\n".join([f"{path} gave no run. {advice}", *problems[:5]]))
        # In ./build=409 against ./build=412 the label defines the sides, as it would if stored.
        pairs = (part.partition("=") for part in set(paths[0].parts) ^ set(paths[-1].parts))
        keys = frozenset(key for key, _, value in pairs if value and is_label_key(key))
        with open_read_only(db) as database:
            selected(database, where)
            yield Side(name, database, condition(where), keys, f"{name}: ", problems, copies, where)


def _short(path: Path, paths: list[Path]) -> str:
    """Keep enough of a path's end to tell it from the other. Results show no absolute path."""
    own, *others = (Path(os.path.abspath(each)).parts[1:] for each in (path, *paths))
    others = [parts for parts in others if parts != own]
    length = 1
    while any(parts[-length:] == own[-length:] for parts in others):
        length += 1
    return storable("/".join(own[-length:])) or "/"
