"""The builds in order, and a note for wherever that order is a guess."""

from collections.abc import Sequence
from typing import NamedTuple

from logpipe.store.database import Database
from logpipe.text import listed


class Build(NamedTuple):
    name: str
    position: int
    basis: str


def load_builds(database: Database, condition: str = "true") -> list[Build]:
    """Load the builds of the runs that meet a condition on the view `runs`, oldest first."""
    rows = database.execute(
        "SELECT build, position, basis FROM _logpipe.builds "
        f"WHERE build IN (SELECT build FROM runs WHERE {condition}) ORDER BY position"
    )
    return [Build(*row) for row in rows]


def order_note(builds: Sequence[Build]) -> str | None:
    """Say which of these builds were placed by a guess, if any were and it matters."""
    guessed = [build.name for build in builds if build.basis == "guess"]
    if not guessed or len(builds) < 2:
        return None
    return (
        f"The order of builds is a guess for {listed(guessed, 3)}. "
        "Set it with `logpipe builds --order FILE`."
    )
