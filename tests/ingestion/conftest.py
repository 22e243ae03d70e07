import pytest

from benchmarks import generate
from tests.support import Lab, contents, trace


@pytest.fixture(scope="session")
def night(tmp_path_factory):
    """Logs that need a pool, several batches and several chunks, and the rows they must give."""
    lab = Lab(tmp_path_factory.mktemp("night"))
    lab.write({f"a/{number:03}.log": trace(number + 1, 2) for number in range(450)})
    generate.write_text(lab.logs / "b.log", generate.shark_lines(1), 130_000)
    generate.write_ctf(lab.logs / "c", 250_000)
    lab.write({f"d/{number:02}.log": trace(number + 1, 3) for number in range(20)})
    lab.ingest(jobs=1)
    return lab.logs, contents(lab)
