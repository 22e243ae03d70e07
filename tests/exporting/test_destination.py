import os
import shutil
import sys

import duckdb
import polars as pl
import pytest

from logpipe.errors import LogpipeError
from logpipe.exporting import destination, parquet, perfetto
from tests.exporting import viewer
from tests.support import SAMPLES

pytestmark = pytest.mark.slow

both = pytest.mark.parametrize("export", [perfetto.export, parquet.export], ids=["trace", "views"])
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")
SEGMENTER = {"model": "segmenter"}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_the_command_says_what_it_wrote_and_left_out(fleet, lab):
    done = lab.cli("export", "perfetto", "t.json", "--db", fleet.db, "--where", "device=laptop-e")
    assert (done.returncode, done.stdout) == (0, "")
    assert "Wrote t.json: 1 run, 282 slices and 0 counter values." in done.stderr
    assert "Left out 3 runs with no clock: laptop-e/409/" in done.stderr
    done = lab.cli("export", "parquet", "views", "--db", fleet.db, "--where", "device=camera-a")
    assert (done.returncode, done.stdout) == (0, "")
    assert "one per view: 10 runs" in done.stderr


@both
@pytest.mark.parametrize("name", ["logpipe.duckdb", "logpipe.duckdb.wal", "logs/../profile.json"])
def test_the_database_and_logs_are_never_replaced(fleet, lab, export, name):
    shutil.copyfile(fleet.db, lab.db)
    profile = SAMPLES / "laptop-e/412/model=cnn/onnxruntime_profile.json"
    shutil.copyfile(profile, lab.home / "profile.json")
    before = contents(lab.home)
    with pytest.raises(LogpipeError, match="left untouched"):
        export(lab.home / name, db=lab.db, where=None)
    assert contents(lab.home) == before


def test_a_trace_replaces_an_empty_file_or_an_earlier_trace(fleet, tmp_path):
    out = tmp_path / "trace.json"
    out.touch()
    for model in ("segmenter", "mlp"):
        perfetto.export(out, db=fleet.db, where={"model": model})
        [process] = viewer.load(out).processes
        assert model in process
    assert list(tmp_path.iterdir()) == [out]


def test_views_replace_earlier_ones_and_leave_the_rest(fleet, tmp_path):
    (tmp_path / "mine.parquet").write_text("mine")
    parquet.export(tmp_path, db=fleet.db, where=None)
    parquet.export(tmp_path, db=fleet.db, where=SEGMENTER)
    assert len(pl.read_parquet(tmp_path / "runs.parquet")) == 1
    assert (tmp_path / "mine.parquet").read_text() == "mine"


@pytest.mark.parametrize("style", ["parquet", "csv"])
def test_a_strangers_file_with_a_views_name_stops_the_export(fleet, tmp_path, style):
    with duckdb.connect() as stock:
        stock.execute(f"COPY (SELECT 1) TO ? (FORMAT {style})", [str(tmp_path / "runs.parquet")])
    before = contents(tmp_path)
    with pytest.raises(LogpipeError, match=r"runs\.parquet was not written by this export"):
        parquet.export(tmp_path, db=fleet.db, where=None)
    assert contents(tmp_path) == before


def test_odd_names(fleet, tmp_path):
    folder = tmp_path / "it's [1] {k=v} 结果 %s"
    for _ in range(2):  # the second time must know the files of the first
        parquet.export(folder, db=fleet.db, where=SEGMENTER)
        perfetto.export(folder / "след [a]'.json", db=fleet.db, where=SEGMENTER)
    assert len(pl.read_parquet((folder / "runs.parquet").read_bytes())) == 1
    assert len(viewer.load(folder / "след [a]'.json").processes) == 1


@both
def test_a_missing_folder_is_named(fleet, tmp_path, export):
    with pytest.raises(LogpipeError, match=r"there is no folder .*absent"):
        export(tmp_path / "absent" / "out", db=fleet.db, where=None)


def test_a_trace_needs_a_file_name(fleet, tmp_path):
    with pytest.raises(LogpipeError, match="is a folder"):
        perfetto.export(tmp_path, db=fleet.db, where=None)


@posix
def test_a_pipe_is_not_replaced(fleet, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(LogpipeError, match="left untouched"):
        perfetto.export(tmp_path / "pipe", db=fleet.db, where=None)
    assert (tmp_path / "pipe").is_fifo()


@posix
@pytest.mark.parametrize("target", ["perfetto", "parquet"])
@pytest.mark.parametrize("exists", [False, True])
def test_a_full_disk_changes_nothing(fleet, lab, target, exists):
    import resource

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    if exists:
        module = {"perfetto": perfetto, "parquet": parquet}[target]
        module.export(lab.home / "out", db=fleet.db, where=SEGMENTER)
    before = contents(lab.home)
    done = lab.cli("export", target, "out", "--db", fleet.db, preexec_fn=small_disk)
    assert done.returncode == 1
    assert "cannot write out: it does not fit on the disk" in done.stderr
    assert contents(lab.home) == before


def test_an_export_past_its_memory_limit_says_to_take_fewer_runs(lab):
    with pytest.raises(LogpipeError, match="--where"), destination.naming_errors(lab.home):
        duckdb.connect(config={"memory_limit": "2MB"}).execute(
            "SELECT list(i) FROM range(9999999) t(i)"
        )
