"""A database of every released format opens whole, and upgrades keep what users added."""

import json

import duckdb
import pytest
import zstandard

import logpipe
from logpipe import LogpipeError
from logpipe.store import schema, template
from tests.store.new_fixture import FORMATS, facts
from tests.support import SAMPLES, trace

pytestmark = pytest.mark.slow

CURRENT = schema.current_version()
TABLES = "SELECT sql FROM duckdb_tables() WHERE schema_name = '_logpipe' ORDER BY 1"
USERS_OWN = """
    CREATE TABLE racks AS SELECT 'phone-d' AS device, 4 AS rack;
    CREATE VIEW racked AS FROM runs JOIN racks USING (device);
    CREATE MACRO twice(x) AS 2 * x;
    CREATE SCHEMA mine;
    CREATE TABLE mine.notes AS SELECT 'hello' AS note"""


def restore(lab, version):
    lab.db.write_bytes(zstandard.decompress((FORMATS / f"{version}.duckdb.zst").read_bytes()))
    return json.loads((FORMATS / f"{version}.json").read_text())


def add_script(monkeypatch, folder, sql):
    scripts = schema.scripts
    extra = {folder: {f"{CURRENT + 1:03}_later": sql}}
    monkeypatch.setattr(schema, "scripts", lambda name: scripts(name) | extra.get(name, {}))


def stored_version(lab):
    with duckdb.connect(lab.db, read_only=True) as connection:
        return schema.stored_version(connection)


@pytest.mark.parametrize("version", [int(path.stem) for path in FORMATS.glob("*.json")])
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


def test_the_template_is_up_to_date(lab):
    lab.db.write_bytes(template.empty_database())
    with duckdb.connect(lab.db, read_only=True) as stored, duckdb.connect() as new:
        schema.migrate_tables(new, 0)
        assert schema.is_current(stored, schema.stored_version(stored)), "run `make schema`"
        assert stored.execute(TABLES).fetchall() == new.execute(TABLES).fetchall()


def test_an_upgraded_file_has_the_tables_of_a_new_one(lab, fleet):
    restore(lab, 1)
    lab.ingest()
    assert lab.column(TABLES) == fleet.column(TABLES)


def test_an_old_file_is_read_in_place_and_upgraded_by_a_writer(lab, monkeypatch):
    expected = restore(lab, 1)
    with duckdb.connect(lab.db) as connection:
        connection.execute(USERS_OWN)
    before = lab.db.read_bytes()
    question = "SELECT twice(count(*)), min(note) FROM racked, mine.notes"

    assert facts(lab) == expected
    assert lab.rows(question) == [(16, "hello")]
    assert lab.column("SELECT path FROM duckdb_databases() WHERE path <> ''") == [str(lab.db)]
    assert lab.db.read_bytes() == before

    lab.ingest()
    assert stored_version(lab) == CURRENT
    assert facts(lab) == expected
    assert lab.rows(question) == [(16, "hello")]


def test_a_changed_view_needs_no_migration(lab, monkeypatch):
    lab.write({"a.log": trace(1)}).ingest()
    add_script(monkeypatch, "views", "CREATE OR REPLACE VIEW later AS SELECT run FROM runs;")
    assert lab.column("FROM later") == ["a.log"]
    lab.ingest()
    with duckdb.connect(lab.db, read_only=True) as connection:
        assert connection.execute("FROM later").fetchall() == [("a.log",)]
    assert stored_version(lab) == CURRENT


@pytest.mark.parametrize("kind", ["TABLE", "VIEW"])
def test_a_name_that_the_user_took_first_stays_theirs(lab, monkeypatch, kind):
    restore(lab, 1)
    with duckdb.connect(lab.db) as connection:
        connection.execute(f"CREATE {kind} Later AS SELECT 'theirs' AS whose")
    ours = "CREATE OR REPLACE VIEW later AS SELECT 'ours' AS whose; COMMENT ON VIEW later IS 'x';"
    add_script(monkeypatch, "views", ours)
    for _ in ("read in place", "upgraded", "written again"):
        assert logpipe.query("FROM later", db=lab.db).item() == "theirs"
        assert lab.value("FROM later") == "ours"  # as logpipe's own commands see it
        lab.ingest()


def test_an_upgrade_that_fails_changes_nothing(lab, monkeypatch):
    expected = restore(lab, 1)
    add_script(monkeypatch, "migrations", "DELETE FROM _logpipe.runs; FROM 'absent.parquet'")
    with pytest.raises(LogpipeError):
        lab.ingest()
    monkeypatch.undo()
    assert (stored_version(lab), facts(lab)) == (1, expected)
