"""Sections and blocks as one self-contained HTML page."""

import base64
import gzip
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup

from logpipe import text
from logpipe.rendering import theme
from logpipe.rendering.blocks import Block, Section


def render(
    title: str, sections: Sequence[Section], *, template: str = "page.html", **context: Any
) -> str:
    """Fill `template`, which is `page.html` or extends it. Empty sections are left out."""
    return (
        _environment()
        .get_template(template)
        .render(
            title=title,
            sections=[section for section in sections if section.blocks],
            plotly_js=Markup(plotly_js().read_text("utf-8")),
            themes=theme.TEMPLATES,
            version=version("logpipe"),
            **context,
        )
    )


def fragment(blocks: Sequence[Block]) -> str:
    """Render blocks for a script to put on the page later."""
    return str(_macros().grid(blocks))


def packed(value: object) -> str:
    """Compress a value for `logpipe.unpack` in the page's script."""
    return base64.b64encode(gzip.compress(msgspec.json.encode(value), 6, mtime=0)).decode()


def plotly_js() -> Any:
    return files("plotly").joinpath("package_data", "plotly.min.js")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable,
    )
    environment.filters.update(json=_json, kind=lambda block: type(block).__name__.lower())
    return environment


@cache
def _macros() -> Any:
    return _environment().get_template("blocks.html").module


def _json(value: object) -> Markup:
    """Write JSON that cannot end its script element. NaN becomes null, which plotly skips."""
    return Markup(msgspec.json.encode(value).decode().replace("<", "\\u003c"))


def _printable(value: object) -> object:
    """Escape control characters, and the marks that would reverse the text after them."""
    if type(value) is str and not value.isprintable():
        return "\n".join(map(text.for_terminal, value.split("\n")))
    return value
