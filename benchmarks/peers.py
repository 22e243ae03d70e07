"""The tools that only read these logs. Each gives its cost, its answer, and SQL for ours."""

import json
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.measure import Cost, measure

Result = tuple[Cost, list[tuple[Any, ...]], str]
Peer = Callable[[Path], Result]

_LNAV_FORMAT = {
    "$schema": "https://lnav.org/schemas/format-v1.schema.json",
    "tracer": {
        "regex": {
            "record": {
                "pattern": r"^(?<timestamp>\S+) +\d+ +\w+ +(?<level>[A-Z]+) +GST_TRACER :0:: "
                r"(?<record>[\w-]+), (?<body>.*)$"
            }
        },
        "timestamp-format": ["%k:%M:%S.%N", "%H:%M:%S.%N"],
        "value": {"record": {"kind": "string"}},
        "sample": [{"line": "0:00:00.000000001 70 0x55d0 TRACE GST_TRACER :0:: proctime, a"}],
    },
}


def gst_stats(log: Path) -> Result:
    cost = measure("gst-stats-1.0", log)
    found = re.findall(r"0x\w+\.([\w-]+)\.src: .* max=0:00:00\.(\d{9})", cost.output)
    return (
        cost,
        sorted((name, int(ns)) for name, ns in found),
        "SELECT name, round(max * 1e6)::BIGINT FROM measures WHERE metric = 'time' ORDER BY 1",
    )


def lnav(log: Path) -> Result:
    with tempfile.TemporaryDirectory() as home:
        (formats := Path(home, ".lnav/formats/installed")).mkdir(parents=True)
        (formats / "tracer.json").write_text(json.dumps(_LNAV_FORMAT))
        query = ";SELECT record, count(*) FROM tracer GROUP BY 1"
        cost = measure("lnav", "-n", "-c", query, log, env={"HOME": home, "XDG_CONFIG_HOME": home})
    counts = dict(re.findall(r"(\w+) +(\d+)", cost.output))
    return (
        cost,
        [(int(counts[record]),) for record in ("buffer", "scheduletime", "queuelevel", "proctime")],
        "SELECT count(*) FROM samples WHERE metric IN ('buffer_size', 'interval', 'level', 'time') "
        "GROUP BY metric ORDER BY metric",
    )


def babeltrace(folder: Path) -> Result:
    """It refuses GstShark's files as they are: the version and the packet's end time are wrong."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        copy = Path(shutil.copytree(folder, Path(scratch, "trace")))
        metadata = (copy / "metadata").read_text()
        (copy / "metadata").write_text(metadata.replace("minor = 3", "minor = 8"))
        with (copy / "datastream").open("r+b") as stream:
            stream.seek(37)
            stream.write(b"\1")
        cost = measure("babeltrace2", copy, discard=True)
        counted = measure("sh", "-c", 'babeltrace2 "$0" | grep -c " proctime: "', copy)
    return cost, [(int(counted.output),)], "SELECT count(*) FROM samples WHERE metric = 'time'"


def line_loop(folder: Path) -> Result:
    cost = measure(sys.executable, Path(__file__).with_name("line_loop.py"), folder)
    return (
        cost,
        [tuple(map(int, cost.output.split()))],
        "SELECT count(*) FILTER (metric = 'time'), count(*) FILTER (metric = 'buffer_offset') "
        "FROM samples",
    )
