"""`logpipe.report`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from logpipe.defaults import PathLike
from logpipe.errors import UsageError
from logpipe.rendering.publishing import publish
from logpipe.reporting import page, terminal
from logpipe.reporting.content import gather
from logpipe.store.database import open_read_only


@dataclass(frozen=True)
class ReportResult:
    page: Path
    pngs: tuple[Path, ...] = field(repr=False)
    summary: str = field(repr=False)  # what the command prints: findings, then headline numbers
    warning: str | None  # why PNGs are missing, and the remedies


def report(
    *,
    db: PathLike | None = None,
    out: PathLike = "report",
    where: Mapping[str, str] | None = None,
    top: int = 10,
    png: bool | None = None,
) -> ReportResult:
    """Write `out/index.html`, and a PNG of each plot in `out/plots`.

    `where` picks runs by label, `run` or `source`; `top` is the length of each ranking. PNGs that
    cannot be made are a `warning` in the result, or with `png=True` an error, raised after the
    page is written. `png=False` makes none.
    """
    if top < 1:
        raise UsageError(f"top must be 1 or more, not {top}.")
    with open_read_only(
        db
    ) as database:  # closed before the slow part, so that an ingest need not wait
        content = gather(database, where, int(top))
    html = page.html(content)
    written = publish(Path(out), html, content.plots, png=png, advice="--no-png skips them.")
    return ReportResult(written.page, written.pngs, terminal.summary(content), written.warning)
