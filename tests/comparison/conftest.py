import shutil

import pytest

import logpipe
from logpipe.store.database import open_for_writing
from tests.support import store_runs


@pytest.fixture(scope="session")
def empty_db(tmp_path_factory):
    path = tmp_path_factory.mktemp("empty") / "empty.duckdb"
    with open_for_writing(path, create=True):
        return path


@pytest.fixture
def compare(lab, empty_db):
    """Store these runs in `lab`, and compare build 1 with build 2, or other `sides`."""

    def compare(runs, *sides, limits=None, **options):
        shutil.copyfile(empty_db, lab.db)
        store_runs(lab.db, runs)
        if limits is not None:
            options["limits"] = lab.home / "limits.toml"
            options["limits"].write_text(limits, "utf-8")
        return logpipe.compare(*(sides or ("build=1", "build=2")), db=lab.db, **options)

    return compare
