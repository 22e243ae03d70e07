"""What `compare` and `check` return."""

from dataclasses import fields
from pathlib import Path

from logpipe.analysis.compare.result import Comparison
from logpipe.defaults import PathLike
from logpipe.reporting.comparison import markdown, terminal

_MOST_ROWS = 10


class PrintableComparison(Comparison):
    """Shows itself as the command's summary, in a terminal and in Jupyter."""

    __slots__ = ()

    def __repr__(self) -> str:
        return terminal.render(self, _MOST_ROWS)

    def _repr_markdown_(self) -> str:
        return markdown.render(self, _MOST_ROWS)


def finish(comparison: Comparison, out: PathLike | None) -> Comparison:
    """Write the page if one was asked for, and make the result printable."""
    if out is not None:
        from logpipe.reporting.comparison import page  # brings the template engine

        comparison = page.write(comparison, Path(out))
    return PrintableComparison(*(getattr(comparison, each.name) for each in fields(comparison)))
