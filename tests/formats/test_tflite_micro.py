"""TFLite Micro's profiler and allocator."""

import pytest

from tests.formats import direct
from tests.support import DATA

FIRST = [("CONV_2D", 900), ("CONV_2D", 500), ("SOFTMAX", 20)]
SECOND = [("CONV_2D", 910), ("CONV_2D", 510), ("SOFTMAX", 22)]
BOTH = [[900, 910], [500, 510], [20, 22]]


def log(events):
    return "".join(f"{tag} took {ticks} ticks (0 ms).\r\n" for tag, ticks in events)


def csv(events):
    rows = (f"{index},{tag},{ticks},7\n" for index, (tag, ticks) in enumerate(events))
    return '"Event","Tag","Ticks","Stalls"\n' + "".join(rows)


def read(tmp_path, text):
    (tmp_path / "uart").write_bytes(text.encode())
    return direct.read(tmp_path / "uart")[0]


def ticks(run):
    return [each.values for each in run.series if each.kind in ("layer", "shared")]


def codes(run):
    return {str(each.code) for each in run.problems if each.code.severity != "info"}


def test_ticks_rank_layers_and_give_no_times(lab):
    lab.ingest(DATA / "tflite_micro/uart.log")
    top = lab.rows("SELECT position, round(share, 4), mean_ms FROM layer_time ORDER BY rank")
    assert (len(top), top[:2]) == (7, [(0, 0.3178, None), (2, 0.2234, None)])
    assert lab.rows("SELECT kind, peak_bytes FROM memory") == [("arena", 31296)]
    assert lab.warnings() == []


@pytest.mark.parametrize(
    "text",
    [
        log(FIRST) + "\n" + log(SECOND),
        log(FIRST) + "heard: yes\n" + log(SECOND),
        log(FIRST + SECOND),
        log(FIRST) + "\n" + log(FIRST + SECOND),
        log([("TfliteGetModel", 5), ("Invoke", 1500), *FIRST, ("Invoke", 1500), *SECOND]),
        csv(FIRST) + csv(SECOND),
        csv(FIRST) + log(FIRST) + csv(SECOND) + log(SECOND),
    ],
    ids=["blank", "text", "nothing", "never cleared", "own events", "csv", "two forms"],
)
def test_passes_are_found_whatever_parts_them(tmp_path, text):
    [run] = read(tmp_path, text)
    assert (ticks(run), codes(run)) == (BOTH, set())


def test_equal_operators_in_a_row_are_not_passes(tmp_path):
    [run] = read(tmp_path, log(("FULLY_CONNECTED", n) for n in (100, 900, 80)))
    assert ticks(run) == [[100], [900], [80]]


def test_a_pass_that_lacks_a_line_is_left_out(tmp_path):
    [run] = read(tmp_path, "\n".join(map(log, (FIRST[1:], FIRST, SECOND, SECOND[:1]))))
    assert (ticks(run), codes(run)) == (BOTH, {"bad_lines"})


def test_two_models_are_two_runs(tmp_path):
    other = [("SVDF", 70), ("LOGISTIC", 3)]
    runs = read(tmp_path, "\n".join(map(log, (FIRST, other, SECOND, other))))
    assert [ticks(run) for run in runs] == [BOTH, [[70, 70], [3, 3]]]


def test_sums_by_tag_are_of_the_first_table(tmp_path):
    table = '"Unique Tag","Total ticks across all events with that tag."\nCONV_2D, {}\nADD, {}\n'
    closing = '"total number of ticks", 12\n'
    [run] = read(tmp_path, table.format(10, 2) + closing + table.format(20, 4) + closing)
    assert ticks(run) == [[10], [2]]


@pytest.mark.parametrize(
    ("values", "kept", "code"),
    [((0, 0), [[], []], "not_measured"), ((9, 4294967295), [[9], []], "bad_values")],
)
def test_what_was_not_measured_is_left_out(tmp_path, values, kept, code):
    [run] = read(tmp_path, log(zip(("CONV_2D", "ADD"), values, strict=True)))
    assert (ticks(run), codes(run)) == (kept, {code})


def test_the_ticks_of_another_program_make_no_run(tmp_path):
    assert read(tmp_path, log([("Garbage collection", 40)])) == []
