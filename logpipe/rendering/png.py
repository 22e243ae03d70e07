"""Plots to PNG. Kaleido can hang, so it works in a child process that is watched."""

import html
import json
import os
import signal
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from logpipe.rendering import theme
from logpipe.rendering.plot import Plot

PATIENCE_SECONDS = 60.0  # for the next image
WIDTH = 900
_WORKER = Path(__file__).with_name("png_worker.py")
_EDGE = 24
_LINE = 17


def render_pngs(plots: Sequence[Plot]) -> tuple[list[bytes], str | None]:
    """The images, in order. If they stop early, also the reason."""
    if not plots:
        return [], None
    with tempfile.TemporaryDirectory(prefix="logpipe-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        figures = json.dumps([_standalone(plot) for plot in plots], allow_nan=False)
        (folder / "figures.json").write_text(figures, "utf-8")
        failure = _run_worker(folder)
        images = [path.read_bytes() for path in sorted(folder.glob("*.png"))]
    return images, None if len(images) == len(plots) else failure


def _standalone(plot: Plot) -> theme.Figure:
    """The figure under its title, subject and note, which on the page are HTML."""
    layout = plot.figure["layout"]
    lines = [theme.literal(plot.subject, 130)] if plot.subject else []
    lines += map(theme.literal, textwrap.wrap(plot.note, 135))
    small = f'<br><span style="font-size:12px;color:{theme.MUTED}">{{}}</span>'
    heading = f"<b>{theme.literal(plot.title, 95)}</b>" + "".join(map(small.format, lines))
    top = 2 * _EDGE + (_LINE + 3) * len(lines) + 12 + _legend_height(plot.legend)
    height = layout["height"] + top + _EDGE
    ticks = layout["yaxis"].get("ticktext", ()) if layout["yaxis"].get("showticklabels", 1) else ()
    # Plotly's own margins would end right at the edge of the image.
    left = _EDGE + max(52 * ("text" in layout["yaxis"]["title"]), *map(_width, ("", *ticks)))
    changes = {
        "width": WIDTH,
        "height": height,
        "margin": {"t": top, "l": left, "r": layout["margin"]["r"] + _EDGE // 2, "b": _EDGE + 36},
        "title": {
            "text": heading,
            "font": {"size": 15},
            "x": _EDGE / WIDTH,
            "y": 1 - (_EDGE + 6) / height,
            "yanchor": "auto" if lines else "bottom",
        },
    }
    return {"data": plot.figure["data"], "layout": theme.merged(layout, changes)}


def _width(label: str) -> int:
    return round(6.6 * len(html.unescape(label)))


def _legend_height(names: list[str]) -> int:
    """An estimate: plotly would make room for the legend by laying it over the title."""
    if not names:
        return 0
    widths = [50 + _width(name) for name in names]
    room = WIDTH - 120
    columns = len(names) if sum(widths) <= room else max(1, room // max(widths))
    return 8 + 20 * -(-len(names) // columns)


def _run_worker(folder: Path) -> str:
    """Wait for as long as images keep coming. Returns what to say if some are missing."""
    log = folder / "worker.log"
    with log.open("wb") as errors:
        # A script of its own, not multiprocessing, which would import the caller's __main__.
        worker = subprocess.Popen(
            [sys.executable, "-P", _WORKER, folder],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )
    try:
        done = 0
        while True:
            with suppress(subprocess.TimeoutExpired):
                worker.wait(PATIENCE_SECONDS)
                break
            before, done = done, len(list(folder.glob("*.png")))
            if done == before:
                return f"the browser gave no image for {PATIENCE_SECONDS:g} s"
    finally:
        _stop(worker)
    with suppress(FileNotFoundError):
        return (folder / "failure.txt").read_text("utf-8")
    last_words = log.read_text("utf-8", errors="replace").strip().rpartition("\n")[2]
    return f"kaleido ended with code {worker.returncode} {last_words[:200]}".strip()


def _stop(worker: "subprocess.Popen[bytes]") -> None:
    """An interrupt first, on which kaleido closes its browser and removes its profile."""
    if worker.poll() is not None:
        return
    if sys.platform == "win32":
        worker.kill()
    else:
        worker.send_signal(signal.SIGINT)
        try:
            worker.wait(5)
        except subprocess.TimeoutExpired:
            os.killpg(worker.pid, signal.SIGKILL)
    worker.wait()
