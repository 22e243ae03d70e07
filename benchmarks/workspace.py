"""The benchmarks' inputs, which are made once, and the database that they are read into."""

import os
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import logpipe
from benchmarks import generate, other_logs, small_logs
from benchmarks.measure import Cost, measure

SCALE = float(os.environ.get("BENCH_SCALE", "1"))
ROUNDS = int(os.environ.get("BENCH_ROUNDS", "3"))
SECONDS_PER_ROW = 6  # a command is not run again once its runs have taken this long
HOME = Path(os.environ.get("BENCH_HOME") or Path(__file__).with_name("inputs"))
DB, SAMPLES = HOME / "bench.duckdb", HOME / "samples"
PREFIXES = {
    "logcat": "12-25 10:00:00.123  4242  4250 I GStreamer: ",
    "ci": "2026-12-25T10:00:00.1234567Z ",
}

_WRITERS: dict[str, Callable[[Path, int], None]] = {
    "core": lambda path, count: generate.write_text(path, generate.core_lines(1), count),
    "shark": lambda path, count: generate.write_text(path, generate.shark_lines(1), count),
    "ctf": generate.write_long_ctf,
    "live": generate.write_live,
    "small": small_logs.write,
    "small-tracer": small_logs.write_tracer_logs,
    "profile": partial(other_logs.write_profile, separator="\n"),
    "profile-line": partial(other_logs.write_profile, separator=""),
    "logcat": other_logs.write_logcat,
    "nntrainer": other_logs.write_nntrainer,
    "history": other_logs.write_history,
    "sweep": other_logs.write_sweep,
    "elements": other_logs.write_elements,
    "tar": other_logs.write_crowded_tar,
    "zip": other_logs.write_crowded_zip,
}


def scaled(count: int) -> int:
    return int(count * SCALE)


def made(kind: str, count: int, write: Callable[[Path, int], None] | None = None) -> Path:
    """Return an input's path, writing it if it is not there. It is left in the page cache."""
    path = HOME / f"{kind}-{count}"
    if not path.exists():
        print(f"generating {path}", file=sys.stderr)
        HOME.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(draft := path.with_suffix(".draft"), ignore_errors=True)
        (write or _WRITERS[kind])(draft, count)
        draft.rename(path)
    for file in _files(path):
        with file.open("rb") as stream:
            while stream.read(1 << 20):
                pass
    return path


def _files(path: Path) -> list[Path]:
    return [each for each in (path, *path.rglob("*")) if each.is_file()]


def megabytes(path: Path) -> str:
    size = sum(file.stat().st_size for file in _files(path))
    return f"{size / 1e6:,.0f} MB"


def start_afresh() -> None:
    DB.unlink(missing_ok=True)
    shutil.rmtree(SAMPLES, ignore_errors=True)


def command(*arguments: str | Path, **how: Any) -> Cost:
    return measure(sys.executable, "-m", "logpipe", *arguments, "--db", DB, **how)


def ingest(*arguments: str | Path, **how: Any) -> Cost:
    start_afresh()
    return command("ingest", *arguments, **how)


def typical(run: Callable[..., Cost], *arguments: str | Path, **how: Any) -> Cost:
    """Run a few times, and return the median times and the highest peak."""
    costs = [run(*arguments, **how)]
    while len(costs) < ROUNDS and sum(cost.wall for cost in costs) < SECONDS_PER_ROW:
        costs.append(run(*arguments, **how))
    wall, cpu = median(cost.wall for cost in costs), median(cost.cpu for cost in costs)
    return Cost(wall, cpu, max(cost.peak for cost in costs), costs[-1].output)


def expect(sql: str, rows: list[tuple[Any, ...]]) -> None:
    """Stop unless the database gives these rows: a quick wrong answer is no result."""
    if not rows or (found := logpipe.query(sql, db=DB).rows()) != rows:
        raise SystemExit(f"{sql}\ngave {rows and found}, not {rows}")
