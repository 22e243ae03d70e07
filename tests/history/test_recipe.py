"""The nightly job of docs/ci.md, run as it is printed."""

import os
import re
import shutil
import subprocess
import sysconfig
from xml.etree import ElementTree

import pytest

import logpipe
from tests.support import ROOT, SAMPLES

pytestmark = pytest.mark.slow


def night(build):
    return SAMPLES / "camera-f" / str(build) / "model=counter"


@pytest.mark.skipif(not (shutil.which("git") and shutil.which("sh")), reason="needs git and sh")
def test_the_night_of_the_step_fails_the_job(tmp_path):
    def git(*words):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", *words]
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True)

    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    moment = "2024-01-01T00:00:00Z"  # so that the hashes are the same every time
    env = os.environ | {"PATH": path, "GIT_CONFIG_GLOBAL": os.devnull}
    env |= {"GIT_AUTHOR_DATE": moment, "GIT_COMMITTER_DATE": moment}
    git("init", "-q")
    for build in range(399, 408):
        git("commit", "-q", "--allow-empty", "-m", str(build))
    hashes = [each[:12] for each in git("rev-list", "--reverse", "HEAD").split()]
    for build, name in enumerate(hashes[:-1], 399):
        shutil.copytree(night(build), tmp_path / "earlier" / name / "cam")
    (tmp_path / "history").mkdir()
    db = tmp_path / "history" / "logpipe.duckdb"
    logpipe.ingest(tmp_path / "earlier", layout="{build}/{device}", db=db)
    shutil.copytree(night(407), tmp_path / "results" / "cam")

    script = re.search(r"```sh\n(#!.*?)```", (ROOT / "docs/ci.md").read_text(), re.S)[1]
    done = subprocess.run(
        ["sh", "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 3, done.stderr
    summary = (tmp_path / "artifacts/summary.md").read_text()
    assert summary.startswith(f"**REGRESSION** build={hashes[-1]} against builds ")
    assert f"to {hashes[-2]}:" in summary
    assert "nms" in summary
    assert ElementTree.parse(tmp_path / "artifacts/junit.xml").getroot().get("failures") == "1"
    assert (tmp_path / "artifacts/report/index.html").exists()
