import pytest

import logpipe
from tests.support import store_runs


@pytest.fixture
def compare(lab):
    """Store these runs in `lab`, and compare build 1 with build 2, or other `sides`."""

    def compare(runs, *sides, limits=None, **options):
        lab.db.unlink(missing_ok=True)
        store_runs(lab.db, runs)
        if limits is not None:
            options["limits"] = lab.home / "limits.toml"
            options["limits"].write_text(limits, "utf-8")
        return logpipe.compare(*(sides or ("build=1", "build=2")), db=lab.db, **options)

    return compare
