"""Past a limit, the refusal names it, and comes within a cap on CPU time and memory."""

import gzip
import io
import struct
import sys
import tarfile
from dataclasses import replace

import pytest
import zstandard

from logpipe.formats import limits, registry
from logpipe.formats.api import File, ParseContext
from logpipe.ingestion import unpacking
from logpipe.model.problems import InputRejected
from logpipe.store.writer import Writer
from tests.formats.test_onnxruntime import inference, node, written
from tests.support import DATA, trace, zipped

pytestmark = pytest.mark.slow

ARENA = (DATA / "tflite/kws_dry_run.log").read_text()


def nested(data, levels):
    return nested(gzip.compress(data), levels - 1) if levels else data


def bomb():
    return zstandard.compress(b"0123456789abcde\n" * (1 << 20)) * 4096  # 64 GiB


def skipped_bomb():
    member = tarfile.TarInfo("weights.bin")
    member.size = 1 << 40
    return zstandard.compress(member.tobuf()) + zstandard.compress(bytes(1 << 26)) * 512


def crowded_tar():
    return zstandard.compress(tarfile.TarInfo("a").tobuf() * 10_000) * 101


def crowded_zip():
    """Only its last records, which is all that needs to be read."""
    count = 1_000_001
    end64 = struct.pack("<4sQ2H2L4Q", b"PK\6\6", 44, 45, 45, 0, 0, count, count, 0, 0)
    locator = struct.pack("<4sLQL", b"PK\6\7", 0, 0, 1)
    return b"PK\3\4" + end64 + locator + b"PK\5\6" + b"\xff" * 16 + bytes(2)


CASES = {
    "members of a tar": (crowded_tar, limits.ARCHIVE_MEMBERS),
    "members of a zip": (crowded_zip, limits.ARCHIVE_MEMBERS),
    "a long line": (lambda: trace(1) + "x" * (40 << 20) + "\n", limits.LINE_BYTES),
    "a long line among others": (lambda: ARENA + "x" * (40 << 20) + "\n", limits.LINE_BYTES),
    "expansion": (bomb, limits.EXPANSION),
    "expansion that is skipped": (skipped_bomb, limits.EXPANSION),
    "nesting": (lambda: nested(trace(1).encode(), 50), limits.ARCHIVE_DEPTH),
    "json depth": (
        lambda: (
            '[\n{"cat" : "Session","pid" :1,"tid" :1,"dur" :5,"ts" :1,"ph" : "X",'
            '"name" :"model_run","args" : ' + "[" * 200_000
        ),
        limits.JSON_DEPTH,
    ),
    "a range list": (
        lambda: ARENA.replace("Input Tensors:[", "Input Tensors:[0-4000000000,").replace(
            "live tensors: [", "live tensors: [0-4000000000,"
        ),
        limits.RANGE_ITEMS,
    ),
}


def capped():
    import resource

    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 30, 1 << 30))


@pytest.mark.parametrize("case", CASES)
def test_a_real_input_past_the_limit(lab, case):
    make, limit = CASES[case]
    lab.write({"big": make(), "fine.log": trace(1)})
    how = {"preexec_fn": capped} if sys.platform == "linux" else {}
    done = lab.cli("ingest", lab.logs, "--jobs", 1, **how)
    assert done.returncode == 1
    assert f"over the limit of {limit.most:,} {limit.what}" in done.stderr
    assert lab.column("SELECT run FROM runs") == ["fine.log"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("NAMES", "".join(trace(1, element=f"e{number}") for number in range(4))),
        ("RUNS", "".join(trace(1).replace(" 7 ", f" {pid} ") for pid in range(4))),
        ("ARCHIVE_MEMBERS", zipped(dict.fromkeys("abcd", "x"))),
        ("WHOLE_FILE_BYTES", trace(1)),
    ],
    ids=lambda value: value if str(value).isupper() else "",
)
def test_a_limit_too_high_to_reach_in_a_quick_test(lab, monkeypatch, name, content):
    monkeypatch.setattr(limits, name, limit := limits.Limit(3, getattr(limits, name).what))
    assert not lab.write({"big": content}).ingest().ok
    assert limit.what in lab.value("SELECT message FROM problems WHERE code = 'over_limit'")


@pytest.mark.parametrize("kind", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT], ids=["gnu", "pax"])
def test_a_tars_members_are_counted_without_their_contents_or_long_names(kind):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w", format=kind) as archive:
        for number, size in enumerate([0, 1, 512, 513, 3 << 20, 1024]):
            member = tarfile.TarInfo("long name " * 10 * number + "log")
            member.size = size
            archive.addfile(
                member, io.BytesIO(tarfile.TarInfo("inner").tobuf() * (1 + size // 512))
            )
    assert unpacking._count_tar(io.BytesIO(packed.getvalue()), most=100) == 6


@pytest.mark.parametrize(
    ("name", "text", "limit"),
    [
        ("gstreamer-text", trace(1, element="e{}"), limits.NAMES),
        ("gstreamer-text", trace(1).replace(" 7 ", " {} "), limits.RUNS),
        ("tflite", "Inference timings in us: Init: {}\n", limits.RUNS),
        ("tflite", "\tADD\t1\t[add]:{}\n", limits.NAMES),
    ],
    ids=["elements", "processes", "benchmarks", "layers"],
)
def test_a_quick_count_refuses_before_the_reader_starts(tmp_path, name, text, limit):
    (path := tmp_path / "a.log").write_text("".join(map(text.format, range(limit.most + 1))))
    context = ParseContext([File("a.log", "a.log", path.stat().st_size, str(path))])
    with pytest.raises(InputRejected, match=limit.what):
        registry.read(replace(registry.named(name), read=None), context)


def test_what_duckdb_spills_outlives_the_scratch_folder(lab, monkeypatch):
    """Many batches fill the writer's memory, and the last checkpoint needs what was spilled."""
    replace_notes = Writer.replace_notes

    def fill_memory(writer, *arguments):
        replace_notes(writer, *arguments)
        database = writer._database
        database.execute("SET checkpoint_threshold = '1GB'; CREATE TABLE filler (text VARCHAR)")
        with writer._in_little_memory():
            for _ in range(12):
                database.execute("INSERT INTO filler SELECT repeat('x', 1000) FROM range(10000)")
        assert database.value("SELECT count(*) FROM duckdb_temporary_files()")

    monkeypatch.setattr(Writer, "replace_notes", fill_memory)
    lab.write({"a.log": trace(1)}).ingest()
    assert lab.value("SELECT count(*) FROM filler") == 120_000
    assert sorted(lab.home.iterdir()) == [lab.db, lab.logs]


def test_very_many_long_names_are_stored(lab):
    """DuckDB holds the texts of a whole row group at once, which is more than samples get."""
    name, calls = "scope/" * 200, 125_000
    events = [node(name, 10 * n, 5) for n in range(calls)]
    lab.write({"profile.json": written(*events, inference(0, 10 * calls))}).ingest()
    assert lab.rows("SELECT length(name), count(*) FROM spans WHERE depth = 1 GROUP BY ALL") == [
        (len(name), calls)
    ]


@pytest.mark.parametrize(
    ("head", "row", "limit"),
    [("[", '{"ph":"i"},', limits.TRACE_EVENTS), ("frame,total_ms\n", "1,2\n", limits.TABLE_ROWS)],
    ids=["chrome", "csv"],
)
def test_events_and_rows_are_counted_ahead(lab, monkeypatch, head, row, limit):
    monkeypatch.setattr("logpipe.formats.chrome.trace.read_events", None)
    monkeypatch.setattr("logpipe.formats.user_csv.timings._TimingTable", None)
    lab.write({"big": head + row * (limit.most + 100)}).ingest(latency="total_ms")
    assert limit.what in lab.value("SELECT message FROM problems WHERE code = 'over_limit'")
