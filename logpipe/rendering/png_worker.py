"""The child process that turns FOLDER/figures.json into numbered PNGs, with either kaleido."""

import asyncio
import json
import os
import sys
from collections.abc import Callable
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

Figures = list[dict[str, Any]]
Save = Callable[[int, bytes], None]

SCALE = 2
OFFLINE = (
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
)


async def _with_system_browser(figures: Figures, plotly_js: str, save: Save) -> None:
    """Kaleido 1, with one browser for all figures."""
    import kaleido
    from choreographer.browsers import Chromium  # type: ignore[import-not-found, unused-ignore]

    class OfflineChromium(Chromium):  # type: ignore[misc, unused-ignore]
        def get_cli(self) -> list[str]:
            return [*super().get_cli(), *OFFLINE]

    class Renderer(kaleido.Kaleido):  # type: ignore[misc, unused-ignore]
        async def _return_kaleido_tab(self, tab: Any) -> None:
            # Kaleido would load plotly.js anew after each figure, which is most of the time taken.
            await self.tabs_ready.put(tab)

    # MathJax would come from a CDN.
    async with Renderer(plotlyjs=plotly_js, mathjax=False, browser_cls=OfflineChromium) as renderer:
        for number, figure in enumerate(figures):
            save(number, await renderer.calc_fig(figure, opts={"format": "png", "scale": SCALE}))


def _with_bundled_browser(figures: Figures, plotly_js: str, save: Save) -> None:
    """Kaleido 0.2. Plotly refuses to call it, but it draws the current plotly.js well."""
    from kaleido.scopes.plotly import PlotlyScope

    scope = PlotlyScope(plotlyjs=plotly_js, mathjax=False)
    scope.chromium_args += OFFLINE
    if sys.platform != "win32":
        # Its launcher script fails on a path with a blank, so do the launcher's work here.
        home = Path(scope.executable_path()).parent
        scope.executable_path = lambda: str(home / "bin" / "kaleido")
        os.chdir(home)
        os.environ.pop("LD_PRELOAD", None)
        os.environ.update(
            LD_LIBRARY_PATH=str(home / "lib"),
            FONTCONFIG_PATH=str(home / "etc" / "fonts"),
            XDG_DATA_HOME=str(home / "xdg"),
        )
    for number, figure in enumerate(figures):
        save(number, scope.transform(figure, format="png", scale=SCALE))


def main(folder: Path) -> None:
    def save(number: int, image: bytes) -> None:
        draft = folder / "draft"
        draft.write_bytes(image)
        draft.replace(folder / f"{number:06}.png")

    figures = json.loads((folder / "figures.json").read_text("utf-8"))
    try:
        plotly_js = str(files("plotly").joinpath("package_data", "plotly.min.js"))
        if version("kaleido").startswith("0."):
            _with_bundled_browser(figures, plotly_js, save)
        else:
            asyncio.run(_with_system_browser(figures, plotly_js, save))
    except Exception as error:
        name, detail = type(error).__name__, str(error).strip().partition("\n")[0][:200]
        reason = {
            "ChromeNotFoundError": "kaleido found no browser",
            "BrowserFailedError": "the browser did not start",
        }.get(name, f"kaleido failed ({name}: {detail})")
        (folder / "failure.txt").write_text(reason, "utf-8", errors="replace")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
