"""The order of builds."""

from datetime import datetime

import pytest

from logpipe.model.runs import Run
from logpipe.store import edits
from logpipe.store.database import open_for_writing
from tests.support import store_runs, trace

HASHES = ["9f2c1ab", "1234567", "0d11e0a"]


def store(lab, builds, recorded=None):
    runs = [
        Run("made-up", labels={"build": build}, recorded_at=(recorded or {}).get(build))
        for build in builds
    ]
    store_runs(lab.db, runs)


def order(lab):
    return lab.rows("SELECT build, basis FROM builds ORDER BY position")


@pytest.mark.parametrize(
    "builds",
    [
        ["9", "10", "409", "412"],
        ["v1.2", "1.9.0-beta", "v1.9.0-rc1", "v1.9.0-rc10", "v1.9.0", "v1.9.0-3-g0d11e0a", "1.10"],
        ["nightly-9", "nightly-10"],
        ["2024-09-30", "2024-10-01"],
        ["b999", "b1000"],
        ["99-ffe1234", "100-00a1234"],
    ],
)
def test_numbers_and_versions_sort_by_name_whenever_they_were_recorded(lab, builds):
    backwards = {build: datetime(2030 - year, 1, 1) for year, build in enumerate(builds)}
    store(lab, builds[::-1], backwards)
    assert order(lab) == [(build, "name") for build in builds]


@pytest.mark.parametrize("builds", [HASHES, ["main-9f2c1ab", "main-123456f", "main-01e2345"]])
def test_hashes_sort_by_when_they_were_recorded(lab, builds):
    store(lab, builds, {build: datetime(2020, 1, day) for day, build in enumerate(builds, 1)})
    assert order(lab) == [(build, "recorded") for build in builds]


def test_other_names_sort_by_arrival_and_a_backfilled_number_finds_its_place(lab):
    for ms, build in enumerate(["zebra", "412", "apple", "409"], 1):
        lab.write({f"{build}.log": trace(ms)})
        lab.ingest(lab.logs / f"{build}.log", labels={"build": build})
    assert [build for build, _ in order(lab)] == ["zebra", "409", "apple", "412"]
    assert dict(order(lab))["apple"] == "arrival"


def test_hashes_ingested_together_are_a_guess_until_an_order_is_set(lab):
    store(lab, HASHES)
    assert "order of builds is a guess" in lab.cli("builds").stderr
    commits = "".join(f"{build}{'e' * 33}\r\n" for build in HASHES)
    assert lab.cli("builds", "--order", "-", input=commits).stderr == ""
    assert order(lab) == [(build, "order") for build in HASHES]
    numbered = "".join(f"{n} {build} Fix it\n" for n, build in enumerate(reversed(HASHES), 1))
    lab.cli("builds", "--order", "-", input=numbered)
    assert order(lab) == [(build, "order") for build in reversed(HASHES)]
    assert "names no build" in lab.cli("builds", "--order", "-", input="\n").stderr


def test_an_order_places_later_builds_and_an_unlisted_one_does_not_become_the_newest(lab):
    with open_for_writing(lab.db, create=True) as database:
        edits.set_build_order(database, ["aaaa111", "41", "cccc333"])
    builds = ["aaaa111ffff", "bbbb222ffff", "412", "cccc333ffff"]
    store(lab, builds, {build: datetime(2020, 1, day) for day, build in enumerate(builds, 1)})
    assert order(lab) == list(zip(builds, ["order", "guess", "guess", "order"], strict=True))
