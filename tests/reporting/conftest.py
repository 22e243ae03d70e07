import os
import shutil

import pytest

from logpipe.reporting.report import run_list
from tests.reporting.stores import generated_lab, store, written


@pytest.fixture(scope="session")
def sample_db(fleet):
    return fleet.db


@pytest.fixture(scope="session")
def demo(sample_db, tmp_path_factory):
    return written(sample_db, tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    """A small generated lab, with room in the page for only its first runs, as among 10,000."""
    folder = tmp_path_factory.mktemp("generated")
    db = store(folder / "lab.duckdb", generated_lab(devices=10, models=2, builds=25))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run_list, "BUNDLE_CHARACTERS", 300_000)
        patch.setattr(run_list, "EMBEDDED_CHARACTERS", 40_000)
        return written(db, folder)


@pytest.fixture(scope="session")
def browser_path():
    """The machine's Chromium. Without one a test is skipped, unless that is forbidden."""
    names = (os.environ.get("BROWSER_PATH"), "chromium", "chromium-browser", "google-chrome")
    for name in filter(None, names):
        if found := shutil.which(name):
            return found
    reason = "no Chromium was found on PATH or in BROWSER_PATH"
    if os.environ.get("LOGPIPE_REQUIRE_BROWSER") == "1":
        pytest.fail(f"{reason}, and LOGPIPE_REQUIRE_BROWSER=1")
    pytest.skip(reason)
