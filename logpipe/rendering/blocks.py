"""What a page is made of: sections, each a list of blocks.

All text is plain, and is escaped where it is shown. `assets/blocks.html` has a macro for each.
"""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, NamedTuple

from logpipe.rendering.theme import Figure

Tone = Literal["", "info", "good", "warn", "bad"]


@dataclass
class Block:
    id: str  # its anchor; for a plot, also the name of its PNG
    title: str
    _: KW_ONLY
    note: str = ""  # how to read it, and what it leaves out
    sql: str = ""  # the query that gives its rows
    wide: bool = False  # it takes a whole row of the page


@dataclass
class Plot(Block):
    figure: Figure
    _: KW_ONLY
    subject: str = ""  # what it is of; a PNG says so, having no page around it
    narrow: dict[str, Any] = field(default_factory=dict)  # changes to its layout for a phone

    @property
    def legend(self) -> list[str]:
        """The names in the legend above the figure."""
        names = [
            trace["name"]
            for trace in self.figure["data"]
            if "name" in trace and trace.get("showlegend", True) and "legend" not in trace
        ]
        return names if self.figure["layout"].get("showlegend", len(names) > 1) else []


class Cell(NamedTuple):
    text: str
    note: str = ""  # smaller, under the text
    link: str = ""
    tone: Tone = ""
    tip: str = ""  # shown on hover


@dataclass
class Table(Block):
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell | str]]  # a row of one text heads the rows under it
    _: KW_ONLY
    numbers: Sequence[int] = ()  # the columns that are set to the right
    heatmap: bool = False  # a tone fills its whole cell


class Branch(NamedTuple):
    name: str
    value: str
    share: float  # the length of its bar, from 0 to 1
    children: Sequence["Branch"] = ()
    note: str = ""


@dataclass
class Tree(Block):
    branches: Sequence[Branch]


class Hyperlink(NamedTuple):
    text: str
    target: str


class Item(NamedTuple):
    """A statement under a one-word tag, such as a finding."""

    tag: str
    tone: Tone
    text: str
    about: str = ""
    links: Sequence[Hyperlink] = ()
    sql: str = ""


@dataclass
class Items(Block):
    items: Sequence[Item]
    _: KW_ONLY
    shown: int = 8  # the rest are folded away


class Stat(NamedTuple):
    label: str
    value: str
    note: str = ""


@dataclass
class Headline(Block):
    """The answer with which a page opens. Its title is the page's heading."""

    _: KW_ONLY
    tag: str = ""
    tone: Tone = ""
    lines: Sequence[str] = ()
    stats: Sequence[Stat] = ()
    links: Sequence[Hyperlink] = ()
    command: str = ""  # gives the same answer, or more of it, in a terminal


@dataclass
class Section:
    id: str
    title: str  # without one, the section has no heading and is not in the menu
    blocks: Sequence[Block]
    note: str = ""


def plots_in(sections: Iterable[Section]) -> list[Plot]:
    return [block for section in sections for block in section.blocks if isinstance(block, Plot)]
