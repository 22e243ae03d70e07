import os
import shutil

import pytest


@pytest.fixture(scope="session")
def sample_db(fleet):
    return fleet.db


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
