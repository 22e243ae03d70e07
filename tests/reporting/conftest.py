import os
import shutil

import pytest

from tests.reporting.stores import generated_lab, store


@pytest.fixture(scope="session")
def sample_db(fleet):
    return fleet.db


@pytest.fixture(scope="session")
def lab_db(tmp_path_factory):
    """The generated lab, at a size that is quick to make."""
    folder = tmp_path_factory.mktemp("generated")
    return store(folder / "lab.duckdb", generated_lab(devices=10, models=2, builds=25))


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
