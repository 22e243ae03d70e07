"""Every sample, cut at any byte or with lines dropped, repeated and garbled."""

import math
import os
import random
from collections import defaultdict
from pathlib import PurePosixPath

import pytest

from logpipe.store.batch import pack
from tests.formats import direct
from tests.support import all_logs

pytestmark = pytest.mark.slow

# Raise this for a longer hunt.
ROUNDS = int(os.environ.get("LOGPIPE_DAMAGE_ROUNDS", "4"))
LOGS = {name: data for name, data in all_logs().items() if data and "camera-a" not in name}
JUNK = [b"", b"0", b"-", b"9" * 25, b"1e999", b"nan", b"\xff", b"\0", b'"', b"[", b",", b"\x1b["]
# Files whose names start so belong to one recording with their neighbours.
TIED = ("datastream", "metadata", "log", "buffer-", "time_", "memory_", "benchmark_", "tfprofiler-")


def place(folder, name):
    """Write a log, with the files that its producer ties to it. Returns its path."""
    path = PurePosixPath(name)
    for other, data in LOGS.items():
        tied = path.name.startswith(TIED) and PurePosixPath(other).name.startswith(TIED)
        if other == name or (tied and PurePosixPath(other).parent == path.parent):
            (folder / PurePosixPath(other).name).write_bytes(data)
    return folder / path.name


def values(folder):
    """Reads it, which must not raise, and gives its samples' values by metric."""
    runs, problems = direct.read(folder)
    assert all(problem.message for problem in problems)
    found = defaultdict(set)
    pack(runs)
    for run in runs:
        if run.status == "partial":
            assert any(problem.code.severity != "info" for problem in run.problems + problems)
        for series in run.series:
            assert all(map(math.isfinite, series.values))
            found[series.metric].update(series.values)
    return found


def garble(data, draw):
    lines = data.splitlines(keepends=True)
    for _ in range(draw.choice([1, 3, 20])):
        row = draw.randrange(len(lines))
        line, at = lines[row], draw.randrange(len(lines[row]) + 1)
        changed = line[:at] + draw.choice(JUNK) + line[at + draw.randrange(3) :]
        lines[row] = draw.choice([b"", line * 2, draw.choice(lines), line[:at], changed, changed])
    return b"".join(lines)


@pytest.mark.parametrize("name", LOGS)
def test_a_cut_invents_no_sample_and_no_damage_breaks_the_reader(tmp_path, name):
    path, data, draw = place(tmp_path, name), LOGS[name], random.Random(name)
    whole = values(tmp_path)
    for _ in range(ROUNDS):
        path.write_bytes(data[: (cut := draw.randrange(len(data)))])
        for metric, found in values(tmp_path).items():
            if metric == "latency" and data[:cut].endswith((b"\n", b"\t")):
                continue  # the forward half of a training pass looks like a validation pass
            assert (cut, metric, found - whole[metric]) == (cut, metric, set())
        path.write_bytes(garble(data, draw))
        values(tmp_path)
