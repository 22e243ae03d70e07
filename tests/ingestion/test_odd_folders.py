import os
import shutil
from pathlib import Path

import pytest

import logpipe
from logpipe.formats.api import File
from logpipe.ingestion import scheduling
from tests.support import DATA, SAMPLES, trace

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")
RUNS = "SELECT run FROM runs ORDER BY 1"


@posix
def test_symlink_loops_and_broken_links(lab):
    lab.write({"a/x.log": trace(1)})
    (lab.logs / "a/up").symlink_to(lab.logs)
    (lab.logs / "a/up2").symlink_to(lab.logs)  # with two, the ways round double at each turn
    (lab.logs / "0-alias").symlink_to(lab.logs / "a")
    (lab.logs / "self").symlink_to(lab.logs / "self")
    (lab.logs / "nowhere").symlink_to(lab.logs / "gone")
    assert lab.cli("ingest", lab.logs, timeout=60).returncode == 0
    assert lab.column(RUNS) == ["a/x.log"]
    assert lab.column("SELECT path FROM problems ORDER BY 1") == ["nowhere", "self"]


@posix
def test_a_named_pipe_is_not_opened(lab):
    os.mkfifo(lab.logs / "pipe")
    lab.write({"a.log": trace(1)})
    assert lab.cli("ingest", lab.logs, timeout=120).returncode == 0
    assert "logpipe ingest -" in lab.value("SELECT message FROM problems")


def test_what_cannot_be_read_is_an_error_and_the_rest_is_stored(lab, monkeypatch):
    """Permissions do not stop root, so the refusal is injected where the file is opened."""

    def refusing(function):
        def guarded(path, *args, **kwargs):
            if "secret" in Path(str(path)).name:
                raise PermissionError(13, "Permission denied")
            return function(path, *args, **kwargs)

        return guarded

    lab.write({"a.log": trace(1), "secret.log": trace(2), "secrets/b.log": trace(3)})
    monkeypatch.setattr("builtins.open", refusing(open))
    monkeypatch.setattr(os, "scandir", refusing(os.scandir))
    assert not lab.ingest().ok
    assert lab.column(RUNS) == ["a.log"]
    assert lab.rows("SELECT path, code FROM problems ORDER BY 1") == [
        ("secret.log", "unreadable"),
        ("secrets", "unreadable"),
    ]


def meanwhile(monkeypatch, change):
    """Do something once the files are found, before they are parsed."""
    read_all = scheduling.read_all
    monkeypatch.setattr(scheduling, "read_all", lambda *args: (change(), read_all(*args))[1])


def test_what_is_appended_meanwhile_waits_for_the_next_ingest(lab, monkeypatch):
    lab.write({"a.log": trace(1)})
    meanwhile(monkeypatch, lambda: lab.write({"a.log": trace(1, 2)}))
    lab.ingest()
    assert lab.rows("SELECT run, total_ms FROM layer_time") == [("a.log", 1)]
    lab.ingest()
    assert lab.rows("SELECT run, total_ms FROM layer_time") == [("a.log", 3)]


@pytest.mark.parametrize("change", [Path.unlink, lambda path: path.write_text(trace(1))])
def test_a_file_that_vanishes_or_shrinks(lab, monkeypatch, change):
    lab.write({"a.log": trace(1, 2), "b.log": trace(5)})
    meanwhile(monkeypatch, lambda: change(lab.logs / "a.log"))
    assert not lab.ingest().ok
    assert lab.column(RUNS) == ["b.log"]
    assert lab.rows("SELECT path, code FROM problems") == [("a.log", "unreadable")]


def test_the_database_and_the_report_inside_the_folder(lab):
    shutil.copytree(SAMPLES / "phone-d", lab.logs / "phone")
    lab.db = lab.logs / "logpipe.duckdb"
    stored = len(lab.ingest().runs)
    logpipe.report(db=lab.db, out=lab.logs / "report", png=False)
    again = lab.ingest()
    assert (again.ok, again.runs) == (True, [])
    assert lab.value("SELECT count(*) FROM runs") == stored
    assert lab.column("SELECT path FROM problems WHERE path LIKE '%duckdb%'") == []


def test_input_is_never_modified(lab):
    def snapshot():
        return {path: path.stat().st_mtime_ns for path in [lab.logs, *lab.logs.rglob("*")]}

    shutil.copytree(DATA / "tfprofiler", lab.logs / "tfprofiler")
    shutil.copytree(SAMPLES, lab.logs / "samples")
    before = snapshot()
    assert lab.ingest().runs
    assert snapshot() == before


def test_weights_and_images_are_not_read_through(lab, monkeypatch):
    log = trace(1).encode()
    heads = {"p.png": b"\x89PNG", "w.bin": bytes(range(256)) * 8}
    lab.write({name: head + b"\n" + log for name, head in heads.items()})
    monkeypatch.delattr(File, "read")
    assert lab.ingest().runs == []
    assert lab.column("SELECT code FROM problems") == ["skipped"] * 2


@posix
@pytest.mark.parametrize(
    "name", ["a b/[1]*?.log", 'it\'s/"x".log', "実験/журнал.log", "-/--help", "a\nb/%s{}.log"]
)
def test_any_name(lab, name):
    lab.db = lab.home / name.replace("/", "") / "it's [a].duckdb"
    lab.write({name: trace(1)}).ingest()
    assert lab.column(RUNS) == [name]


@pytest.mark.skipif(not os.path.exists("/proc/self"), reason="other systems refuse such a name")
def test_a_name_that_is_not_utf_8(lab):
    lab.write({os.fsdecode(b"caf\xe9.log"): trace(1)}).ingest()
    assert lab.column(RUNS) == ["caf\\xe9.log"]


def test_a_readers_bug_costs_only_its_recording(lab, monkeypatch):
    from logpipe.formats.gstreamer import series

    fill_run = series.fill_run
    monkeypatch.setattr(
        series, "fill_run", lambda run, *rest: fill_run(run, *rest) or 1 / run.duration_ms
    )
    lab.write({"a.log": trace(1), "b.log": trace(1, 2)})
    assert not logpipe.ingest(lab.logs, db=lab.db).ok
    assert lab.column(RUNS) == ["b.log"]
    assert lab.warnings() == ["internal_error"]
