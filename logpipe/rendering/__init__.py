"""What every page of plots is made with, the report and a comparison alike.

Build figures with `theme`, wrap each in a `Plot`, `render` a template that extends `base.html`,
and `publish` the page with a PNG of each plot.
"""

from logpipe.rendering.page import render
from logpipe.rendering.plot import Plot
from logpipe.rendering.publishing import Published, publish

__all__ = ["Plot", "Published", "publish", "render"]
