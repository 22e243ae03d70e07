import bz2
import gzip
import io
import lzma
import shutil
import tarfile

import pytest
import zstandard

from logpipe.ingestion import pipeline, unpacking
from logpipe.store import edits
from logpipe.store.database import open_for_writing
from tests.support import SAMPLES, Lab, trace, zipped

PACKERS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstandard.compress}
SUMMARY = (
    "SELECT source, part, labels, status, count(name), round(sum(mean), 6) "
    "FROM runs LEFT JOIN measures USING (run) "
    "GROUP BY run, source, part, labels, status ORDER BY ALL"
)


def tar(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_compressed_log_also_in_several_frames(lab, suffix):
    lines = trace(1, 2).encode().splitlines(keepends=True)
    lab.write({f"a.log.{suffix}": b"".join(map(PACKERS[suffix], lines))}).ingest()
    assert lab.value("SELECT total_ms FROM layer_time") == 3


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_cut_one_is_refused_and_the_others_are_stored(lab, suffix):
    cut = PACKERS[suffix](trace(*range(50)).encode())[:-9]
    assert not lab.write({f"a.log.{suffix}": cut, "b.log": trace(1)}).ingest().ok
    assert lab.column("SELECT run FROM runs") == ["b.log"]
    assert lab.rows("SELECT path, code FROM problems") == [(f"a.log.{suffix}", "damaged")]


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_of_a_whole_folder_gives_the_folders_rows(lab, tmp_path, kind):
    unpacked = Lab(tmp_path / "unpacked")
    unpacked.ingest(SAMPLES, layout="{device}/{build}")
    archive = shutil.make_archive(str(lab.logs / "night"), kind, SAMPLES)
    lab.ingest(archive, layout="{device}/{build}")
    assert lab.rows(SUMMARY) == unpacked.rows(SUMMARY)


def test_a_trace_whose_files_were_compressed_one_by_one(lab):
    folder = SAMPLES / "camera-b/409/model=tracker/live"
    lab.write({f"t/{file.name}.gz": gzip.compress(file.read_bytes()) for file in folder.iterdir()})
    lab.ingest()
    assert lab.rows("SELECT run, layer FROM top_layers(1)") == [("t", "infer")]
    assert lab.warnings() == []


def test_an_archive_in_a_folder_counts_as_a_folder(lab):
    inner = zstandard.compress(tar({"a.log": trace(1)}))
    lab.write({"cam.zip": zipped({"412.tar.zst": inner})}).ingest(layout="{device}/{build}")
    assert lab.rows("SELECT run, device, build FROM runs") == [
        ("cam.zip/412.tar.zst/a.log", "cam", "412")
    ]


@pytest.mark.parametrize("pack", [tar, zipped])
def test_member_names_never_choose_a_path(lab, pack):
    names = ["../../escaped.log", str(lab.home / "absolute.log"), "..\\..\\escaped.log"]
    lab.write({"a": pack({name: trace(n + 1) for n, name in enumerate(names)})}).ingest()
    assert lab.value("SELECT count(*) FROM runs") == 3
    assert sorted(path.name for path in lab.home.rglob("*")) == ["a", "logpipe.duckdb", "logs"]
    assert not (lab.home.parent / "escaped.log").exists()


def test_a_link_in_an_archive_is_not_followed(lab):
    (outside := lab.home / "outside.log").write_text(trace(1))
    with tarfile.open(lab.logs / "a.tar", "w") as archive:
        link = tarfile.TarInfo("link.log")
        link.type, link.linkname = tarfile.SYMTYPE, str(outside)
        archive.addfile(link)
    assert lab.ingest().runs == []


def test_a_cut_archive_gives_its_whole_members_and_an_error(lab):
    data = tar({"a.log": trace(1), "b.log": trace(*range(40))})
    assert not lab.write({"night.tar": data[:3000]}).ingest().ok
    assert lab.column("SELECT run FROM runs") == ["night.tar/a.log"]


def test_standard_input(lab):
    done = lab.cli("ingest", "-", input=gzip.compress(trace(4).encode()), encoding=None)
    assert done.returncode == 0
    assert lab.rows("SELECT run, total_ms FROM layer_time") == [("stdin", 4)]


def test_zstandard_with_a_long_window(lab):
    long = zstandard.ZstdCompressionParameters.from_level(3, window_log=28)
    packer = zstandard.ZstdCompressor(compression_params=long).compressobj()
    data = packer.compress(trace(25).encode()) + packer.flush()
    assert zstandard.get_frame_parameters(data).window_size == 1 << 28
    lab.write({"a.log.zst": data}).ingest()
    assert lab.value("SELECT total_ms FROM layer_time") == 25


@pytest.fixture
def unpacked(monkeypatch):
    """How many unpacked files lay in the scratch folder after each one was written."""
    counts, save = [], unpacking.Unpacker.save

    def counting(*arguments):
        path = save(*arguments)
        counts.append(len(list(path.parent.iterdir())))
        return path

    monkeypatch.setattr(unpacking.Unpacker, "save", counting)
    return counts


def test_only_what_is_read_is_unpacked(lab, unpacked, monkeypatch):
    monkeypatch.setattr(pipeline, "PACKED_BYTES_AT_ONCE", 1)
    lab.write({f"{n}.log.gz": gzip.compress(trace(n).encode()) for n in (1, 2, 3)})
    lab.write({"night.tar": tar({"a.log": trace(4), "README": "hello"})}).ingest()
    assert unpacked == [1, 1, 1, 1, 2]

    unpacked.clear()
    result = lab.write({"5.log.gz": gzip.compress(trace(5).encode())}).ingest()
    assert (unpacked, len(result.runs), result.unchanged) == ([1], 1, 4)
    assert lab.column("SELECT path FROM problems") == ["night.tar/README"]

    with open_for_writing(lab.db) as database:
        edits.forget(database, ["night.tar/a.log"])
    assert [run["run"] for run in lab.ingest().runs] == ["night.tar/a.log"]
    lab.ingest(labels={"device": "d"})
    assert lab.column("SELECT device FROM runs") == ["d"] * 5
