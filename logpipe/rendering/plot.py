"""A figure, with the words and the query that go with it."""

import re
from dataclasses import dataclass

from logpipe.rendering.theme import Figure

_ID = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")


@dataclass(frozen=True)
class Plot:
    """All text but the figure's is plain: the page and the PNG each escape it."""

    id: str  # its anchor and file name, so it is made of our own words and numbers only
    title: str
    figure: Figure
    sql: str
    note: str = ""  # how to read it, and what it leaves out
    subject: str = ""  # what it is of; a PNG says so, having no page around it
    wide: bool = False  # it takes a whole row of the page

    @property
    def legend(self) -> list[str]:
        """The names that the figure's legend shows."""
        traces = self.figure["data"]
        names = [each["name"] for each in traces if "name" in each and each.get("showlegend", True)]
        return names if self.figure["layout"].get("showlegend", len(names) > 1) else []

    def __post_init__(self) -> None:
        if not _ID.fullmatch(self.id):
            raise ValueError(f"{self.id!r} cannot be a plot's id")
