"""A database of every released format opens whole, and upgrades keep what users added."""

import json

import duckdb
import pytest
import zstandard

import logpipe
from logpipe import LogpipeError
from logpipe.store import schema
from tests.store.new_fixture import FORMATS, facts
from tests.support import SAMPLES, trace

CURRENT = schema.current_version()
DEFINITIONS = (
    "SELECT sql FROM duckdb_views() WHERE NOT internal "
    "UNION ALL SELECT macro_definition FROM duckdb_functions() WHERE NOT internal "
    "UNION ALL SELECT sql FROM duckdb_tables() ORDER BY 1"
)


def restore(lab, version):
    lab.db.write_bytes(zstandard.decompress((FORMATS / f"{version}.duckdb.zst").read_bytes()))
    return json.loads((FORMATS / f"{version}.json").read_text())


def add_migration(monkeypatch, sql):
    scripts = schema.scripts
    extra = {"migrations": (sql,), "views": ()}
    monkeypatch.setattr(schema, "scripts", lambda folder: scripts(folder) + extra[folder])


def stored_version(lab):
    with duckdb.connect(lab.db, read_only=True) as connection:
        return schema.stored_version(connection)


@pytest.mark.parametrize("version", range(1, CURRENT + 1))
def test_a_released_format_opens_whole(lab, version):
    expected = restore(lab, version)
    assert facts(lab) == expected
    assert "fc_big" in logpipe.report(db=lab.db, out=lab.home / "report", png=False).summary

    lab.write({"a.log": trace(1)}).ingest()
    assert lab.cli("forget", "--where", "run=a.log", "--yes").returncode == 0
    assert facts(lab) == expected
    # Its digests still tell its logs from new ones.
    again = lab.ingest(SAMPLES / "phone-d/409", labels={"device": "phone-d", "build": "409"})
    assert all(run["replaced"] for run in again.runs)
    assert lab.value("SELECT count(*) FROM runs") == expected["runs"][0]


def test_no_table_or_view_changes_without_a_migration(lab, fleet):
    restore(lab, CURRENT)
    assert lab.column(DEFINITIONS) == fleet.column(DEFINITIONS)


def test_an_older_file_is_read_through_a_copy_and_upgraded_by_a_writer(lab, monkeypatch):
    expected = restore(lab, CURRENT)
    with duckdb.connect(lab.db) as connection:
        connection.execute("CREATE TABLE racks AS SELECT 'phone-d' AS device, 4 AS rack")
        connection.execute("CREATE VIEW racked AS FROM runs JOIN racks USING (device)")
    before = lab.db.read_bytes()
    add_migration(monkeypatch, "ALTER TABLE _logpipe.runs ADD COLUMN later INTEGER")

    assert lab.value("SELECT count(later) FROM _logpipe.runs") == 0
    assert facts(lab) == expected
    assert lab.db.read_bytes() == before

    lab.ingest()
    assert stored_version(lab) == CURRENT + 1
    assert facts(lab) == expected
    assert lab.value("SELECT count(*) FROM racked") == 8


def test_an_upgrade_that_fails_changes_nothing(lab, monkeypatch):
    expected = restore(lab, CURRENT)
    add_migration(monkeypatch, "DELETE FROM _logpipe.runs; FROM 'absent.parquet'")
    with pytest.raises(LogpipeError):
        lab.ingest()
    monkeypatch.undo()
    assert (stored_version(lab), facts(lab)) == (CURRENT, expected)
