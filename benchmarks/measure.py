"""Runs a command, and measures it together with every process that it starts."""

import os
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass
class Cost:
    wall: float  # seconds
    cpu: float
    peak: int  # bytes: the largest sum of resident sizes, so shared libraries count many times
    output: str

    def __str__(self) -> str:
        return f"{self.wall:.2f} s | {self.cpu:.2f} s | {self.peak / 1e6:,.0f} MB"


def measure(
    *command: str | Path,
    env: dict[str, str] | None = None,
    discard: bool = False,
    ok: tuple[int, ...] = (),
) -> Cost:
    """Run a command. `ok` has the exit codes, besides 0, that are no failure."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL if discard else output,
            stderr=errors,
            env=os.environ | (env or {}),
        )
        sizes, done = [0], threading.Event()
        watcher = threading.Thread(target=_watch, args=(process.pid, sizes, done))
        watcher.start()
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        done.set()
        watcher.join()
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode not in (0, *ok):
            raise SystemExit(f"{command} exited {process.returncode}:\n{errors.read()[-2000:]}")
        return Cost(wall, usage.ru_utime + usage.ru_stime, max(sizes), output.read())


def _watch(pid: int, sizes: list[int], done: threading.Event) -> None:
    family: list[psutil.Process] = []
    while not done.wait(0.02):
        with suppress(psutil.Error):
            if len(sizes) % 10 == 1:  # listing children is slow enough to disturb the result
                parent = psutil.Process(pid)
                family = [parent, *parent.children(recursive=True)]
        total = 0
        for process in family:
            with suppress(psutil.Error):
                total += process.memory_info().rss
        sizes.append(total)
