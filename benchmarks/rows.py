"""The benchmarks. Each yields rows: the work, its cost, and what that amounts to."""

import json
import shutil
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from unittest.mock import patch

import logpipe
from benchmarks import other_logs, peers
from benchmarks.measure import Cost, measure
from benchmarks.workspace import (
    DB,
    PREFIXES,
    SAMPLES,
    command,
    expect,
    ingest,
    made,
    megabytes,
    scaled,
    start_afresh,
    typical,
)
from logpipe.formats import limits
from logpipe.ingestion import digests, scheduling
from logpipe.store.writer import Writer

Rows = Iterator[tuple[str, Cost | None, str]]
LAYOUT = ("--layout", "{device}/{build}")


def _race(kind: str, count: int, what: str, program: str, peer: peers.Peer) -> Rows:
    path = made(kind, count := scaled(count))
    ours, result = typical(ingest, path), f"{program} is not installed"
    if shutil.which(program):
        theirs, answer, sql = peer(path)
        expect(sql, answer)
        result = f"{theirs.wall / ours.wall:.1f} times as fast as {program} ({theirs.wall:.1f} s)"
    yield f"{count:,} {what}, {megabytes(path)}", ours, f"{result}; database {megabytes(DB)}"


def prefixes() -> Rows:
    count = scaled(2_000_000)
    plain = typical(ingest, made("core", count))
    samples = logpipe.query(sql := "SELECT count(*) FROM samples", db=DB).rows()
    yield f"{count:,} core-tracer records", plain, ""
    for name, prefix in PREFIXES.items():
        write = partial(other_logs.write_prefixed, prefix=prefix, plain=made("core", count))
        cost = typical(ingest, made(f"core-{name}", count, write))
        expect(sql, samples)
        yield f"The same behind a {name} prefix", cost, f"{cost.cpu / plain.cpu:.2f} times the CPU"


def onnxruntime() -> Rows:
    for kind, shape in (("profile", ""), ("profile-line", " on one line")):
        cost = typical(ingest, path := made(kind, scaled(300_000_000)))
        expect("SELECT count(*) FROM layer_time", [(100,)])
        load = measure(sys.executable, "-c", "import json, sys; json.load(open(sys.argv[1]))", path)
        result = f"{cost.wall / load.wall:.2f} of a bare `json.load` ({load.wall:.1f} s)"
        yield f"ONNX Runtime profile{shape}, {megabytes(path)}", cost, result


def logcat() -> Rows:
    cost = typical(ingest, path := made("logcat", scaled(340_000_000)))
    expect("SELECT count(DISTINCT run), count(*) FROM layer_time", [(5, 150)])
    yield f"Five TFLite runs in {megabytes(path)} of logcat", cost, ""


def small() -> Rows:
    count = max(200, scaled(10_000) // 200 * 200)
    first = typical(ingest, path := made("small", count), *LAYOUT)
    expect("SELECT count(DISTINCT path) FROM runs", [(count,)])
    yield f"{count:,} small logs of ten kinds", first, f"{count / first.wall:,.0f} a second"
    yield "The same, already stored", typical(command, "ingest", path, *LAYOUT), ""
    yield "`top` on them", typical(command, "top"), ""
    yield "`compare` on them", typical(command, "compare", "build=409", "build=412", ok=(3, 4)), ""
    count = scaled(2000)
    one = typical(ingest, (path := made("small-tracer", count)) / "0.log")
    cost = typical(ingest, path, "--jobs", "1")
    expect("SELECT count(*) FROM runs", [(count,)])
    yield "One tracer log of 100 records", one, ""
    each = f"{1000 * (cost.cpu - one.cpu) / (count - 1):.1f} ms of CPU for each further one"
    yield f"{count:,} such logs, `--jobs 1`", cost, each


def memory() -> Rows:
    for kind, count, what in (
        ("ctf", 50_000_000, "CTF events"),
        ("nntrainer", 10_000_000, "nntrainer points"),
    ):
        for size in (scaled(count), scaled(2 * count)):
            cost = ingest(path := made(kind, size))
            expect("SELECT status FROM runs", [("ok",)])
            yield f"{size:,} {what}, {megabytes(path)}", cost, ""


def writer() -> Rows:
    """Time the one writer against the work that a cluster spreads, with one process doing both."""
    spent: Counter[str] = Counter()

    def timed(owner: Any, name: str, clock: Callable[[], float]) -> Any:
        function = getattr(owner, name)

        def wrapper(*arguments: Any) -> Any:
            started = clock()
            result = function(*arguments)
            spent[name] += clock() - started  # type: ignore[assignment]
            return result

        return patch.object(owner, name, wrapper)

    for kind, what in (("ctf", "CTF events"), ("core", "core-tracer records")):
        count = scaled(10_000_000 if kind == "ctf" else 5_000_000)
        path = made(kind, count)
        for samples in (None, SAMPLES):
            spent.clear()
            start_afresh()
            with (
                timed(Writer, "write", time.perf_counter),
                timed(scheduling, "read_batch", time.process_time),
                timed(digests, "of_files", time.process_time),
            ):
                logpipe.ingest(path, db=DB, jobs=1, samples=samples)
            spread, alone = spent["read_batch"] + spent["of_files"], spent["write"]
            result = f"{alone:.2f} s for {spread:.1f} s of parsing: {spread / alone:.0f} cores"
            yield f"The writer, {count:,} {what}{', `--samples`' if samples else ''}", None, result


def sql() -> Rows:
    count = scaled(2_000_000)
    ingest(made("ctf", scaled(10_000_000)))
    for style in ("csv", "json"):
        query = f"SELECT * FROM samples LIMIT {count}"
        cost = command("sql", query, "--format", style, discard=True)
        yield f"`sql`, {count:,} rows as {style.upper()}", cost, ""


def over_limits() -> Rows:
    """These do not scale, as the limits do not."""
    for kind, limit, where in (
        ("tar", limits.ARCHIVE_MEMBERS, "tar.gz"),
        ("zip", limits.ARCHIVE_MEMBERS, "zip"),
        ("sweep", limits.RUNS, "TFLite"),
        ("elements", limits.NAMES, "tracer log"),
    ):
        cost = ingest(made(kind, limit.most + 1), ok=(1,))
        expect(
            f"SELECT code FROM problems WHERE contains(message, '{limit.what}')", [("over_limit",)]
        )
        yield f"Over {limit.most:,} {limit.what} ({where})", cost, "refused"


def history() -> Rows:
    ingest(made("history", scaled(10_000)), *LAYOUT)
    cost = typical(command, "history", "--format", "json")
    steps = {each["build"] for each in json.loads(cost.output) if each["kind"] == "step"}
    if str(other_logs.BUILDS // 2) not in steps:
        raise SystemExit(f"history missed the planted step, and found {steps}")
    runs = logpipe.query("SELECT count(*) FROM runs", db=DB).item()
    yield (
        f"`history`, {runs:,} runs over {other_logs.BUILDS} builds",
        cost,
        "finds the planted step",
    )


BENCHMARKS: dict[str, Callable[[], Rows]] = {
    "core": partial(
        _race, "core", 5_000_000, "core-tracer records", "gst-stats-1.0", peers.gst_stats
    ),
    "gstshark": partial(_race, "shark", 5_000_000, "GstShark records", "lnav", peers.lnav),
    "ctf": partial(_race, "ctf", 10_000_000, "CTF events", "babeltrace2", peers.babeltrace),
    "nnshark": partial(_race, "live", 10_000_000, "NNShark lines", "python3", peers.line_loop),
    **{each.__name__: each for each in (prefixes, onnxruntime, logcat, small, memory, writer, sql)},
    "limits": over_limits,
    "history": history,
}
