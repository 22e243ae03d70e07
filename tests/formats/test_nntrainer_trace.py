import pytest

from logpipe.formats.nntrainer import scratch_array
from logpipe.ingestion import tasks
from tests.formats import direct
from tests.formats.in_memory import read_text, series_of
from tests.support import DATA, SAMPLES

TRACES = DATA / "nntrainer"
CNN = SAMPLES / "board-c/409/model=cnn"
MLP = SAMPLES / "board-c/412/model=mlp"
TOTALS = "SELECT layer, total_ms FROM layer_time"
LATENCY = "SELECT name, n, round(mean_ms, 3) FROM latency ORDER BY name"
STEPS = [("in: F", 1), ("a: F", 10), ("b: F", 20), ("b: CG", 30), ("b: AG", 2)]
FORWARD = STEPS[:3]


def trace(steps, start=0):
    """A trace whose value rises by the amount given with each message."""
    lines = [f"{start}\tstart\t\n"]
    for message, rise in steps:
        start += rise
        lines.append(f"{start}\t{message}\t\n")
    return "".join(lines)


def pair(steps, memory_steps=None):
    growth = [(message, 4) for message, _ in memory_steps or steps]
    return {"time_trace_1.log": trace(steps), "memory_trace_1.log": trace(growth, 8000)}


def test_training_with_validation(lab):
    lab.ingest(*CNN.glob("*_trace_*"))
    assert lab.rows("SELECT source, status, duration_ms FROM runs") == [
        ("nntrainer-trace", "ok", 13597)
    ]
    assert lab.rows("SELECT layer, position, total_ms, mean_ms FROM top_layers(1)") == [
        ("conv2", 3, 12264, pytest.approx(12264 / 24))
    ]
    assert lab.rows(LATENCY) == [("forward", 6, 166.167), ("training", 18, 697.722)]
    assert dict(
        lab.rows("SELECT kind, sum(total) FROM measures WHERE metric = 'time' GROUP BY 1")
    ) == {
        "layer": 13358,
        "shared": 179,
        "overhead": 60,
    }
    assert lab.rows("SELECT kind, peak_bytes FROM memory") == [("rss", 12304 * 1024)]
    assert lab.value("SELECT sum(bytes) FROM layer_memory") == (12304 - 8968) * 1024
    assert lab.value("SELECT max FROM measures WHERE metric = 'tracer_growth'") == 451 * 154
    assert lab.rows("SELECT * FROM problems") == []


def test_a_weight_update_is_not_blamed_on_the_next_layer(lab):
    lab.ingest(MLP)
    name = "update of fc_big + fc_in/activation_realized derivative"
    assert lab.rows("SELECT layer, kind, total_ms FROM top_layers(1)") == [(name, "shared", 2070)]
    assert dict(lab.rows(TOTALS))["fc_in/activation_realized"] == 20
    assert lab.value("SELECT layer FROM top_memory(1)") == name
    first = f"SELECT phase, time_ms, value FROM samples WHERE name = '{name}' ORDER BY 2 LIMIT 1"
    assert lab.rows(first) == [("update", 217, 186)]


def test_idle_time_is_not_the_input_layer_s(lab):
    lab.ingest(TRACES / "inference")
    totals = dict(lab.rows(TOTALS))
    assert (totals["between passes + frame forward"], totals["body"]) == (630, 3114)
    assert "frame" not in totals
    assert lab.rows(LATENCY) == [("forward", 30, 117.367)]


@pytest.mark.parametrize(
    ("folder", "points", "heavy", "pool"),
    [("points-before", "before", 5795, 50), ("points-after", None, 3688, 26)],
)
def test_both_placements(lab, folder, points, heavy, pool):
    lab.ingest(TRACES / folder, nntrainer_points=points)
    totals = dict(lab.rows(TOTALS))
    assert (totals["heavy"], totals["pool"]) == (heavy, pool)
    assert lab.column("SELECT code FROM problems") == ([] if points else ["assumed"])


def test_ag_lines_prove_the_placement(lab):
    lab.write(pair(STEPS * 2)).ingest(nntrainer_points="before")
    assert dict(lab.rows(TOTALS))["b"] == 100
    assert "was not applied" in lab.value("SELECT message FROM problems")


def test_renamed_files_with_the_application_s_own_points(lab):
    lab.ingest(TRACES / "renamed")
    assert lab.rows("SELECT run, status FROM runs") == [("b.txt", "ok")]
    assert dict(lab.rows(f"{TOTALS} WHERE kind = 'layer'")) == {
        "encode": 345,
        "encode/activation_realized": 114,
        "decode": 149,
        "mse0": 92,
    }
    done = "SELECT kind, total FROM measures WHERE name = 'train: done' AND metric = 'time'"
    assert lab.rows(done) == [("overhead", 306)]
    # The time trace has one line more, so the last points match by message alone.
    rss = "SELECT count(time_ms), max(time_ms) FROM samples WHERE name = 'rss'"
    assert lab.rows(rss) == [(121, 1729)]


def test_files_pair_by_pid_and_never_by_guess(lab):
    growth = [(message, 0) for message, _ in STEPS]
    lab.write(
        {
            "time_trace_1.log": trace(STEPS),
            "memory_trace_1.log": trace(growth, 1000),
            "time_trace_2.log": trace(STEPS * 2),
            "memory_trace_2 (copy).log": trace(growth * 2, 2000),
            "time_trace_3.log": trace(STEPS * 3),
            "memory_trace_4.log": trace(growth * 3, 4000),
        }
    ).ingest()
    assert dict(
        lab.rows("SELECT run, peak_bytes // 1024 FROM runs LEFT JOIN memory USING (run)")
    ) == {
        "time_trace_1.log": 1000,
        "time_trace_2.log": 2000,
        "time_trace_3.log": None,
        "memory_trace_4.log": 4000,
    }
    assert lab.value("SELECT count(*) FROM problems WHERE code = 'missing_file'") == 2


def test_a_killed_run(lab):
    lab.write({"time_trace_7.log": "", "memory_trace_7.log": ""}).ingest()
    assert lab.rows("SELECT status, duration_ms FROM runs") == [("partial", None)]
    assert lab.warnings() == ["empty_trace"]


def test_traces_cut_inside_a_line(lab):
    lab.ingest(TRACES / "cut")
    assert lab.rows("SELECT status, duration_ms FROM runs") == [("partial", 4515)]
    assert lab.rows(LATENCY) == [("training", 6, 729.5)]
    assert dict(lab.rows(TOTALS))["conv_c"] == 1983
    assert lab.column("SELECT line FROM problems ORDER BY path") == [176, 185]


@pytest.mark.parametrize(
    ("time_end", "memory_end", "tail", "status", "latency"),
    [
        (FORWARD, FORWARD, "", "ok", [("forward", 1, 30), ("training", 2, 62)]),
        (STEPS[:2], STEPS[:2], "", "partial", [("training", 2, 62)]),
        (STEPS[:4], STEPS[:4], "", "partial", [("training", 2, 62)]),
        (FORWARD, STEPS, "", "partial", [("training", 2, 62)]),
        (FORWARD, FORWARD, "187\tb: C\n", "partial", [("training", 2, 62)]),
    ],
    ids=["validation", "in forward", "in backward", "memory goes on", "line end added"],
)
def test_only_whole_passes_have_a_latency(lab, time_end, memory_end, tail, status, latency):
    files = pair(STEPS * 2 + time_end, STEPS * 2 + memory_end)
    files["time_trace_1.log"] += tail
    lab.write(files).ingest()
    assert lab.value("SELECT status FROM runs") == status
    assert lab.rows(LATENCY) == latency
    assert lab.value("SELECT mean_ms FROM layer_time WHERE layer = 'a'") == 10


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "$ cat trace\n3 runs of the model\n\n" + text + "$ \n",
        lambda text: text.replace("\t", "    ").replace("\n", "\r\n"),
        lambda text: "".join(f"2025-01-02T03:04:05Z {line}\n" for line in text.splitlines()),
        lambda text: text.removesuffix("\n"),
        lambda text: text.replace("\t\n", "\n").strip(),
        lambda text: "".join(f"7: [job 12] {line}\n" for line in text.splitlines()),
        lambda text: text.replace("\t\n", "\t\n12 files copied\n", 3),
    ],
    ids=[
        "title",
        "blanks",
        "prefix",
        "no last line end",
        "trimmed",
        "unfamiliar prefix",
        "other output",
    ],
)
def test_traces_as_people_save_them(lab, save):
    time, memory = map(save, pair(STEPS * 3).values())
    lab.write({"one.txt": memory, "two.txt": time}).ingest()
    assert lab.rows(f"{TOTALS} WHERE kind = 'layer' ORDER BY rank") == [("b", 150), ("a", 30)]
    assert lab.value("SELECT peak_bytes FROM memory") == 8060 * 1024
    assert lab.warnings() == []


@pytest.mark.parametrize("above", ["", "compiling\n" * 500], ids=["at the top", "far down"])
def test_both_traces_and_the_console_in_one_file(lab, above):
    text = above + "#1/1 - Training Loss: 0.5\n" + "".join(sorted(pair(STEPS * 3).values())[::-1])
    lab.write({"job.log": text}).ingest()
    assert lab.column("SELECT source FROM runs ORDER BY part") == [
        "nntrainer-console",
        "nntrainer-trace",
    ]
    assert lab.rows(LATENCY) == [("training", 3, 62)]
    assert lab.value("SELECT peak_bytes FROM memory") == 8060 * 1024


@pytest.mark.parametrize("rise", [-50, 2**64 - 1000, 10**12], ids=["falls", "wraps", "leaps"])
def test_a_clock_that_is_set(lab, rise):
    lab.write(pair([*STEPS * 2, ("in: F", rise), *STEPS[1:], *STEPS])).ingest()
    assert lab.warnings() == ["bad_values"]
    assert lab.rows("SELECT min_ms, max_ms FROM latency") == [(62, 62)]
    assert lab.rows("SELECT min(value), max(value) FROM samples WHERE unit = 'ms'") == [(1, 62)]


@pytest.mark.parametrize("instead", ["", "7?\ta: F\t\n"], ids=["lost", "garbled"])
def test_a_missing_line_does_not_slow_the_next_layer(lab, instead):
    files = pair(STEPS * 6)
    files["time_trace_1.log"] = files["time_trace_1.log"].replace("74\ta: F\t\n", instead)
    lab.write(files).ingest()
    assert (
        lab.value("SELECT max FROM measures WHERE name = 'b' AND phase = 'forward' AND unit = 'ms'")
        == 20
    )
    assert lab.value("SELECT count(*) - count(time_ms) FROM samples WHERE name = 'rss'") == 1
    assert lab.warnings() == ["bad_lines"]


def test_a_trace_that_lost_its_beginning(lab):
    lab.write({name: text.split("\n", 3)[3] for name, text in pair(STEPS * 3).items()}).ingest()
    assert lab.rows(LATENCY) == [("training", 2, 62)]
    assert lab.value("SELECT status FROM runs") == "partial"


def test_two_models_in_one_process(lab):
    other = [("x: F", 500), ("y: F", 7)]
    lab.write(pair(STEPS * 2 + other * 3)).ingest()
    assert lab.rows(LATENCY) == [("forward", 3, 7), ("training", 2, 62)]


def test_an_overflow_repeats_layers_within_one_pass(lab):
    lab.write(pair([*STEPS, *STEPS[:4], *STEPS[2:], *STEPS])).ingest()
    assert lab.rows("SELECT name, n, max_ms FROM latency") == [("training", 3, 112)]


def test_a_reused_buffer_counts_once(lab):
    growth = [("in: F", 0), ("a: F", 400), ("b: F", -400)] * 5
    lab.write({"memory_trace_1.log": trace(growth, 8000)}).ingest()
    assert lab.rows("SELECT layer, bytes FROM top_memory(5)") == [("a", 400 * 1024), ("b", 0)]


def test_a_large_trace_goes_by_way_of_the_disk(lab, monkeypatch):
    monkeypatch.setattr(tasks, "CHUNK_BYTES", 1)
    lab.write(pair(STEPS * 1500)).ingest(jobs=1)
    assert lab.rows(LATENCY) == [("training", 1500, 62)]
    assert lab.rows("SELECT max(time_ms), max(value) FROM samples WHERE name = 'rss'") == [
        (63 * 1500, (8000 + 4 * 7500) * 1024)
    ]


@pytest.mark.parametrize("log", [MLP / "time_trace_24008.log", *TRACES.glob("inference/time*")])
def test_a_cut_at_a_line_end_in_the_first_pass_gives_no_latency(log):
    lines = log.read_text("utf-8").splitlines(keepends=True)
    messages = [line.split("\t")[1] for line in lines]
    for count in range(2, messages.index(messages[1], 2)):
        [run] = read_text(log.name, "".join(lines[:count]))
        assert series_of(run, "latency") == {}
        assert "has no latency" in run.problems[-2].message


def test_two_containers_that_print_their_traces_at_once():
    slow = [(message, 2 * ms) for message, ms in STEPS]
    turns = zip(trace(STEPS * 2).splitlines(), trace(slow * 2).splitlines(), strict=True)
    text = "".join(f"app-1  | {one}\napp-2  | {two}\n" for one, two in turns)
    found = [series_of(run, "latency") for run in read_text("compose.log", text)]
    assert found == [{"training": [62, 62]}, {"training": [124, 124]}]


@pytest.mark.parametrize("folder", [CNN, TRACES / "renamed", TRACES / "cut"], ids=lambda f: f.name)
def test_the_size_of_a_window_changes_nothing(monkeypatch, folder):
    whole = direct.outline(*direct.read(folder))
    monkeypatch.setattr(scratch_array, "WINDOW", 17)
    assert direct.outline(*direct.read(folder)) == whole
