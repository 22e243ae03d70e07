import lzma
import re
from pathlib import Path

import pytest

from logpipe.store.database import open_read_only
from tests.support import Lab

RECORDINGS = Path(__file__).parent / "recordings"
# Each recording is stored once for each set of tracers, in a folder of that name.
TRACERS = {
    "all": re.compile(":0::"),
    "latency": re.compile(":0:: (element-)?latency,"),
    "stats": re.compile(":0:: (buffer|new-element|new-pad),"),
}


def recording(name, tracers="all"):
    with lzma.open(RECORDINGS / f"{name}.xz", "rt") as lines:
        return "".join(filter(TRACERS[tracers].search, lines) if name.endswith("log") else lines)


@pytest.fixture(scope="package")
def recorded(tmp_path_factory):
    names = [path.name.removesuffix(".log.xz") for path in RECORDINGS.glob("*.log.xz")]
    lab = Lab(tmp_path_factory.mktemp("pipelines"))
    lab.write({f"{t}/{name}": recording(f"{name}.log", t) for name in names for t in TRACERS})
    lab.write(
        {
            "dumped/bins": recording("bins.log", "latency").replace(" TRACE ", "  TRACE "),
            "dumped/pipeline.dot": recording("bins.dot"),
        }
    )
    lab.ingest(jobs=1)
    return lab


@pytest.fixture(scope="package")
def ask(recorded):
    """Run a query on one run, which it names as `?`."""
    with open_read_only(recorded.db) as database:
        yield lambda sql, *runs: database.execute(sql, runs)
