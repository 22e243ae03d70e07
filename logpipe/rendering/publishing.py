"""A page and its PNGs, written to a folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from logpipe.errors import LogpipeError
from logpipe.rendering import folder
from logpipe.rendering.blocks import Plot
from logpipe.rendering.png import render_pngs


@dataclass(frozen=True)
class Published:
    page: Path
    pngs: tuple[Path, ...]
    warning: str | None  # why PNGs are missing, and the remedies


def publish(
    out: Path,
    html: str,
    plots: Sequence[Plot],
    *,
    scripts: Mapping[str, str] | None = None,
    png: bool | None = None,
    advice: str = "",
) -> Published:
    """Write `out/index.html` and the `scripts` that it loads, then `out/plots/<id>.png`.

    With `png=None`, PNGs that cannot be made are a warning. With True they are an error, raised
    after the page is written. `advice` is a further remedy, which only the caller offers.
    """
    names = {} if png is False else {f"plots/{plot.id}.png": plot for plot in plots}
    page = out / "index.html"
    texts = {**(scripts or {}), page.name: html}
    folder.claim(out, [*texts, *names])
    for name, content in texts.items():
        folder.write(out / name, content.encode("utf-8", "backslashreplace"))

    images, failure = render_pngs(list(names.values()))
    written = dict(zip(names, images, strict=False))
    for name, image in written.items():
        folder.write(out / name, image)
    folder.record(out, [*texts, *written])

    warning = None
    if failure:
        made = f"only {len(images)} of its {len(names)} PNGs" if images else "no PNG"
        warning = (
            f"{page} was written, but {made}: {failure}. Install Chrome or Chromium (BROWSER_PATH "
            "names one that is not on PATH), or a kaleido that brings its own: "
            f"`pip install kaleido==0.2.1`. {advice}"
        ).rstrip()
        if png:
            raise LogpipeError(warning)
    return Published(page, tuple(out / name for name in written), warning)
