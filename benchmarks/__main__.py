"""`python -m benchmarks [NAME...]`: prints each result as a Markdown table. Linux or macOS.

Inputs are generated into `benchmarks/inputs/` once, and need about 5 GB.
BENCH_SCALE=0.1 gives a quick look.
"""

import compileall
import os
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import logpipe
from benchmarks import generate, peers, small_logs
from benchmarks.measure import Cost, measure
from logpipe.store.writer import Writer

SCALE = float(os.environ.get("BENCH_SCALE", "1"))
ROUNDS = int(os.environ.get("BENCH_ROUNDS", "3"))
HOME = Path(__file__).with_name("inputs")
DB = HOME / "bench.duckdb"
LOGPIPE = Path(sys.executable).with_name("logpipe")
COSTS = "Wall | CPU | Peak memory"

WRITERS: dict[str, Callable[[Path, int], None]] = {
    "core": lambda path, count: generate.write_text(path, generate.core_lines(1), count),
    "shark": lambda path, count: generate.write_text(path, generate.shark_lines(1), count),
    "ctf": generate.write_ctf,
    "live": generate.write_live,
    "small": small_logs.write,
}
RACES = (
    ("core", 5_000_000, "core-tracer text records", "gst-stats-1.0", peers.gst_stats),
    ("shark", 5_000_000, "GstShark text records", "lnav", peers.lnav),
    ("ctf", 10_000_000, "CTF events", "babeltrace2", peers.babeltrace),
    ("live", 10_000_000, "NNShark lines", "python3", peers.line_loop),
)


def made(kind: str, count: int) -> Path:
    path = HOME / f"{kind}-{int(count * SCALE)}"
    if not path.exists():
        print(f"generating {path}", file=sys.stderr)
        HOME.mkdir(exist_ok=True)
        WRITERS[kind](draft := path.with_suffix(".draft"), int(count * SCALE))
        draft.rename(path)
    return path


def ingest(path: Path, *options: str) -> Cost:
    DB.unlink(missing_ok=True)
    return command("ingest", path, *options)


def command(*arguments: str | Path) -> Cost:
    return measure(LOGPIPE, *arguments, "--db", DB, ok=4)


def typical(costs: list[Cost]) -> Cost:
    """The median times, and the highest peak."""
    wall, cpu = median(cost.wall for cost in costs), median(cost.cpu for cost in costs)
    return Cost(wall, cpu, max(cost.peak for cost in costs), "")


def repeated(run: Callable[..., Cost], *arguments: str | Path) -> Cost:
    return typical([run(*arguments) for _ in range(ROUNDS)])


def table(header: str) -> None:
    print(f"\n| {header} |\n|" + "---|" * (header.count("|") + 1), flush=True)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def races() -> None:
    table(f"Work | Tool | {COSTS} | Peer's wall over ours")
    for kind, count, what, program, peer in RACES:
        path, ours, theirs = made(kind, count), [], []
        for _ in range(ROUNDS):  # in turn, so that a busy spell falls on both
            ours.append(ingest(path))
            if shutil.which(program):
                cost, answer, sql = peer(path)
                theirs.append(cost)
                if not answer or answer != logpipe.query(sql, db=DB).rows():
                    raise SystemExit(f"{program} disagrees on {path}: {answer}")
        size = sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))
        work = f"{count * SCALE:,.0f} {what}, {size / 1e6:,.0f} MB"
        row(work, program, typical(theirs) if theirs else "not installed | | ", "")
        stored = f"database {DB.stat().st_size / size:.1%} of the log"
        for first, name, cost in (
            (stored, "logpipe ingest", typical(ours)),
            ("", "logpipe top", repeated(command, "top")),
        ):
            row(
                first,
                f"`{name}`",
                cost,
                f"{typical(theirs).wall / cost.wall:.1f}" if theirs else "",
            )


def small() -> None:
    path, layout = made("small", 10_000), ("--layout", "{device}/{build}")
    first = repeated(ingest, path, *layout)
    [(logs, runs)] = logpipe.query("SELECT count(DISTINCT path), count(*) FROM runs", db=DB).rows()
    table(f"{logs:,} small logs, {runs:,} runs | {COSTS} | ")
    row("`ingest`", first, f"{logs / first.wall:,.0f} logs a second")
    again = repeated(command, "ingest", path, *layout)
    row("`ingest` again", again, f"{again.wall / first.wall:.0%} of the first")
    for arguments in (["top"], ["utilization"], ["compare", "build=409", "build=412"]):
        row(f"`{arguments[0]}`", repeated(command, *arguments), "")


def growth() -> None:
    table(f"CTF events | `--jobs` | {COSTS}")
    for count, jobs in ((5_000_000, "1"), (5_000_000, "2"), (50_000_000, "2")):
        row(f"{count * SCALE:,.0f}", jobs, repeated(ingest, made("ctf", count), "--jobs", jobs))


def writer() -> None:
    """The one writer's own time, which no number of workers can shorten."""
    spent, write = [0.0], Writer.write

    def timed(*arguments: Any) -> None:
        started = time.perf_counter()
        write(*arguments)
        spent[0] += time.perf_counter() - started

    table("Input | Samples | Writer's time | Ceiling")
    for kind, count, what in (("ctf", 10_000_000, "events"), ("small", 10_000, "logs")):
        spent[0] = 0
        DB.unlink(missing_ok=True)
        with patch.object(Writer, "write", timed):  # alone, as if the readers were elsewhere
            logpipe.ingest(made(kind, count), db=DB, jobs=1)
        samples = logpipe.query("SELECT count(*) FROM samples", db=DB).item()
        rates = (
            f"{samples / spent[0] / 1e6:.1f} M samples, or {count * SCALE / spent[0]:,.0f} {what}"
        )
        row(
            f"{count * SCALE:,.0f} {what}",
            f"{samples:,}",
            f"{spent[0]:.2f} s",
            f"{rates}, a second",
        )


if __name__ == "__main__":
    # As pip does on install. Otherwise an editable install may compile at every start.
    compileall.compile_dir(Path(logpipe.__file__).parent, quiet=1)
    benchmarks = {each.__name__: each for each in (races, small, growth, writer)}
    for name in sys.argv[1:] or benchmarks:
        benchmarks[name]()
