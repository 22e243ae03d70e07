"""What every page of plots is made with, the report and a comparison alike.

Build figures with `theme`, wrap each in a `Plot`, `render` a template that extends `base.html`,
and `publish` the page with a PNG of each plot.
"""

from logpipe.reporting.kit.page import render
from logpipe.reporting.kit.plot import Plot
from logpipe.reporting.kit.publishing import Published, publish

__all__ = ["Plot", "Published", "publish", "render"]
