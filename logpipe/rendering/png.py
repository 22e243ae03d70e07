"""Plots to PNG. Kaleido can hang, so it works in a child process that is watched."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from logpipe.rendering.blocks import Plot
from logpipe.rendering.folder import write
from logpipe.rendering.standalone import standalone

PATIENCE_SECONDS = 60.0  # for the next image
_WORKER = Path(__file__).with_name("png_worker.py")


def render_pngs(plots: Sequence[Plot]) -> tuple[list[bytes], str | None]:
    """Draw the images, in order. If they stop early, also return the reason."""
    if not plots:
        return [], None
    with tempfile.TemporaryDirectory(prefix="logpipe-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        figures = json.dumps([standalone(plot) for plot in plots], allow_nan=False)
        write(folder / "figures.json", figures.encode())
        failure = _run_worker(folder)
        images = [path.read_bytes() for path in sorted(folder.glob("*.png"))]
    return images, None if len(images) == len(plots) else failure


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
    """Send an interrupt first, on which kaleido closes its browser and removes its profile."""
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
