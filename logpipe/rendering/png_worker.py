"""The child process that turns FOLDER/figures.json into numbered PNGs, with either kaleido."""

import asyncio
import base64
import json
import sys
from collections.abc import Callable
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

Figures = list[dict[str, Any]]
Save = Callable[[int, bytes], None]

SCALE = 1.5
OFFLINE = (
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
)


async def _with_system_browser(figures: Figures, plotly_js: str, save: Save) -> None:
    """Draw with kaleido 1, which opens the machine's browser on a page with plotly.js."""
    import kaleido
    from choreographer.browsers import Chromium  # type: ignore[import-not-found, unused-ignore]

    class OfflineChromium(Chromium):  # type: ignore[misc, unused-ignore]
        def get_cli(self) -> list[str]:
            return [*super().get_cli(), *OFFLINE]

    # MathJax would come from a CDN.
    opened = kaleido.Kaleido(plotlyjs=plotly_js, mathjax=False, browser_cls=OfflineChromium)
    async with opened as browser:
        for number, figure in enumerate(figures):
            # calc_fig does the same and then loads plotly.js anew, which takes six times as long.
            size = {key: figure["layout"][key] for key in ("width", "height")}
            arguments = json.dumps([figure, {"format": "png", "scale": SCALE, **size}])
            call = {"expression": f"Plotly.toImage(...{arguments})", "awaitPromise": True}
            reply = await browser.get_tab().send_command("Runtime.evaluate", call)
            save(number, base64.b64decode(reply["result"]["result"]["value"].partition(",")[2]))


def _with_bundled_browser(figures: Figures, plotly_js: str, save: Save, folder: Path) -> None:
    """Draw with kaleido 0.2. Plotly refuses to call it, but it draws the current plotly.js well."""
    from kaleido.scopes.plotly import PlotlyScope

    launcher = Path(PlotlyScope.executable_path())
    if " " in str(launcher) and sys.platform != "win32":  # that shell script fails on a blank
        (folder / "kaleido").symlink_to(launcher.parent)
        launcher = folder / "kaleido" / launcher.name

    class Scope(PlotlyScope):  # type: ignore[misc]
        def executable_path(self) -> str:
            return str(launcher)

    scope = Scope(plotlyjs=Path(plotly_js).as_uri(), mathjax=False)  # a path is cut at a blank
    scope.chromium_args += OFFLINE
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
            _with_bundled_browser(figures, plotly_js, save, folder)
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
