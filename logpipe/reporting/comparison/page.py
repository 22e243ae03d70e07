"""A comparison as one HTML page, with a PNG of each plot."""

from dataclasses import replace
from pathlib import Path

from logpipe.analysis.compare.result import Comparison
from logpipe.rendering.page import render
from logpipe.rendering.publishing import publish
from logpipe.reporting.comparison.plots import MOST_PLOTS, plots
from logpipe.reporting.comparison.summary import summarise

_MOST_ROWS = 500


def write(comparison: Comparison, out: Path) -> Comparison:
    """Write the page. The comparison comes back with a warning if PNGs could not be made."""
    made = plots(comparison)
    html = render(
        "comparison.html",
        package=__package__,
        summary=summarise(comparison, _MOST_ROWS),
        plots=made,
        most_plots=MOST_PLOTS,
    )
    if warning := publish(out, html, made).warning:
        return replace(comparison, warnings=(warning, *comparison.warnings))
    return comparison
