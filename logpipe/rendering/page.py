"""Templates to one self-contained HTML page."""

from importlib.metadata import version
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from logpipe import text


def render(template: str, *, package: str, **context: Any) -> str:
    """Fill `template` from the folder `templates` of `package`. Every value is escaped.

    It may extend `base.html` and import `parts.html`, and has the filters `ms`, `size`, `percent`,
    `figure` and `counted`.
    """
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader(package), jinja2.PackageLoader(__package__, "assets")]
        ),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters.update(
        ms=text.milliseconds,
        size=text.size,
        percent=text.percent,
        figure=text.figure,
        counted=text.counted,
    )
    plotly_js = files("plotly").joinpath("package_data", "plotly.min.js").read_text("utf-8")
    return environment.get_template(template).render(
        plotly_js=Markup(plotly_js), version=version("logpipe"), **context
    )


def _printable(value: object) -> object:
    """A mark that reverses the text after it would do so on a page too."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return "\n".join(map(text.for_terminal, value.split("\n")))
    return value
