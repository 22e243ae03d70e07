"""The readers agree with simple ones, wherever the borders between chunks fall."""

import random
import shutil
from itertools import chain, islice

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from benchmarks import generate
from logpipe.store.batch import pack
from tests.formats import direct
from tests.formats import gstreamer_reference as reference
from tests.support import DATA, SAMPLES

NEAR_WRAP_NS = 2**32 * 1000 - 300_000_000
STARTS = st.sampled_from([0, NEAR_WRAP_NS, 36_000 * 10**9 - 300_000_000])
SEEDS = st.integers(0, 1000)
few = settings(max_examples=4, phases=[Phase.explicit, Phase.generate])


def assert_agrees(path, expected, chunk_bytes):
    [run], problems = direct.read(path, chunk_bytes=chunk_bytes)
    found = direct.samples(run)
    assert len(expected) >= 9
    for key, rows in expected.items():
        assert list(chain(*found[key])) == pytest.approx(list(chain(*rows)), rel=1e-12), key
    assert direct.outline([run], problems) == direct.outline(*direct.read(path, chunk_bytes=10**9))


@few
@given(SEEDS, STARTS, st.integers(8_000, 90_000))
@pytest.mark.parametrize("lines", [generate.shark_lines, generate.core_lines])
def test_text(tmp_path, lines, seed, start, chunk_bytes):
    generate.write_text(log := tmp_path / "gst.log", lines(seed, start), 1300)
    assert_agrees(log, reference.text(log), chunk_bytes)


@few
@given(SEEDS, STARTS, st.integers(1_500, 30_000))
@example(1, NEAR_WRAP_NS, 3000)
def test_ctf(tmp_path, seed, start, chunk_bytes):
    generate.write_ctf(tmp_path, 2600, seed, start)
    assert_agrees(tmp_path, reference.ctf(tmp_path), chunk_bytes)


@pytest.mark.parametrize("chunk_bytes", [1, 37, 101])
def test_ctf_when_every_guessed_border_is_wrong(tmp_path, monkeypatch, chunk_bytes):
    monkeypatch.setattr("logpipe.formats.gstreamer.ctf_framing.guess_border", lambda *_: None)
    generate.write_ctf(tmp_path, 42, start_ns=2**32 * 1000 - 5_000_000)
    assert_agrees(tmp_path, reference.ctf(tmp_path), chunk_bytes)


@few
@given(SEEDS, st.integers(400, 5_000))
def test_live(tmp_path, seed, chunk_bytes):
    generate.write_live(tmp_path, 2500, seed)
    assert_agrees(tmp_path, reference.live(tmp_path), chunk_bytes)


RECORDINGS = [
    *sorted((DATA / "gstreamer").glob("[!R]*")),
    SAMPLES / "camera-b/409/model=tracker/live",
    SAMPLES / "camera-b/412/model=segmenter/backlog",
    SAMPLES / "camera-b/412/model=classifier/gst.log",
]


def both_ways(path, chunk_bytes):
    fast = direct.outline(*direct.read(path, chunk_bytes=chunk_bytes))
    assert fast == direct.outline(*direct.read(path, chunk_bytes=10**9))
    return fast


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.name)
def test_recordings(path):
    runs, _ = both_ways(path, 2_000 if "live" in path.name else 30_000)
    assert len(runs) == 1


def garbled(data, seed):
    draw = random.Random(seed)
    lines = data.splitlines(keepends=True)
    for _ in range(12):
        row = draw.randrange(len(lines))
        line, at = lines[row], draw.randrange(len(lines[row]) + 1)
        junk = draw.choice([b"", b"x", b"\xff", b" ", b"\t", b"9" * 30, b"\r", b"\x1b[0m", b";"])
        lines[row] = draw.choice(
            [line * 2, line[:at], line[at:], line[:at] + junk + line[at + 1 :], b"[1.000] " + line]
        )
    return b"".join(lines)[: -draw.randrange(1, 40)]


@settings(few, max_examples=8)
@given(SEEDS)
@pytest.mark.parametrize("name", ["core.log", "shark-colour.log", "live-backlog/log"])
def test_damaged_text(tmp_path, name, seed):
    source = DATA / "gstreamer" / name
    target = tmp_path / source.name
    if source.name == "log":
        shutil.copytree(source.parent, tmp_path, dirs_exist_ok=True)
    target.write_bytes(garbled(source.read_bytes()[:120_000], seed))
    runs, _ = both_ways(tmp_path, source.stat().st_size // 5)
    assert runs


@pytest.mark.parametrize(
    ("old", "new"),
    [(b"\n", b"\r\n"), (b"0", b"x"), (b"\n1.", b"\nsome words\n1."), (b" 88\n", b" 8")],
    ids=["line ends", "garbled", "prose", "cut"],
)
def test_one_buffer_file_does_not_spill_into_the_next(tmp_path, old, new):
    shutil.copytree(DATA / "gstreamer/live-backlog", tmp_path, dirs_exist_ok=True)
    target = tmp_path / "buffer-det-src"
    data = target.read_bytes()
    assert old in data
    target.write_bytes(data.replace(old, new))
    both_ways(tmp_path, 8_000)  # too little for the files to be parsed as one


@pytest.mark.parametrize("write", [generate.write_ctf, generate.write_live])
def test_a_large_trace_leaves_no_samples_in_memory(tmp_path, write):
    write(tmp_path / "trace", 10_000, 1)
    [run], _ = direct.read(tmp_path / "trace", scratch=tmp_path)
    assert {"cpu", "pad", "element"} <= {each.kind for each in run.series if each.samples}
    assert pack([run]).samples.is_empty()


def test_processes_and_restarts_across_chunks(tmp_path):
    def part(seed, pid):
        return list(islice(generate.core_lines(seed, pid=pid), 400))

    mixed = chain(*zip(part(1, 7), part(2, 8), strict=True))
    (log := tmp_path / "gst.log").write_text("".join([*mixed, *part(3, 7)]))
    for chunk_bytes in (20_000, len("".join(part(1, 7) + part(2, 8))), 10**6):
        runs, _ = both_ways(log, chunk_bytes)
        assert [line for _, line, *_ in runs] == [1, 2, 801]


def test_names_in_other_scripts(tmp_path):
    """Offsets in characters and in bytes differ there."""
    name = "推論" * 12
    text = "".join(islice(generate.shark_lines(1), 300)).replace("infer", name)
    (log := tmp_path / "gst.log").write_text(text, encoding="utf-8")
    assert name in str(both_ways(log, 10**6))


def test_ctf_damage_just_before_a_border_still_costs_the_event_before_it(tmp_path):
    events = [generate.ctf_event(n * 10**6, "proctime", ("a",), (5,)) for n in range(40)]
    nameless = generate.ctf_event(9 * 10**6, "proctime", ("",), (5,))
    data = generate.ctf_header() + b"".join([*events[:9], nameless, *events[9:]])
    (tmp_path / "datastream").write_bytes(data)
    [(*_, samples)], _ = both_ways(tmp_path, 200)
    assert len(samples["a", "time"]) == 8
