"""`logpipe.report` and `logpipe.figures`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from logpipe.defaults import PathLike
from logpipe.errors import UsageError
from logpipe.rendering.publishing import publish
from logpipe.rendering.standalone import standalone
from logpipe.reporting.report import terminal
from logpipe.reporting.report.content import Report
from logpipe.store.database import open_read_only

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True)
class ReportResult:
    page: Path
    pngs: tuple[Path, ...] = field(repr=False)
    summary: str = field(repr=False)  # what the command prints
    warning: str | None  # why PNGs are missing, and the remedies


def report(
    *,
    db: PathLike | None = None,
    out: PathLike = "report",
    where: Mapping[str, str] | None = None,
    top: int = 10,
    png: bool | None = None,
) -> ReportResult:
    """Write `out/index.html`, and PNGs of the main plots in `out/plots`.

    `where` picks runs by label, `run` or `source`; `top` is the length of each ranking. PNGs that
    cannot be made are a `warning` in the result, or with `png=True` an error, raised after the
    page is written. `png=False` makes none.
    """
    top = _checked(top)
    with open_read_only(db) as database:  # closed before the PNGs, so that an ingest need not wait
        made = Report(database, where, top)
        html, scripts = made.page()
    written = publish(
        Path(out), html, made.plots(), scripts=scripts, png=png, advice="--no-png skips them."
    )
    summary = terminal.summary(made.overview, made.names, database.path)
    return ReportResult(written.page, written.pngs, summary, written.warning)


def figures(
    *, db: PathLike | None = None, where: Mapping[str, str] | None = None, top: int = 10
) -> "dict[str, Figure]":
    """Return the report's plots as plotly figures, under the names of their PNGs.

    They cover the overview, the findings, and the newest run of each configuration. For any other
    run, pass `where={"run": NAME}`. No file is written and no browser is needed.
    """
    from plotly.graph_objects import Figure

    top = _checked(top)
    with open_read_only(db) as database:
        plots = Report(database, where, top).plots(every=True)
    return {plot.id: Figure(standalone(plot)) for plot in plots}


def _checked(top: int) -> int:
    if top < 1:
        raise UsageError(f"top must be 1 or more, not {top}.")
    return int(top)
