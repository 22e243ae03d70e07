"""Operator profiles: every moment of an inference is ranked once."""

import re

import pytest

from tests.support import DATA

TFLITE = DATA / "tflite"
RUN_ORDER = "=" * 30 + " Run Order " + "=" * 30 + "\n"
COLUMNS = "\t[node type]\t[first]\t[avg ms]\t[%]\t[cdf%]\t[mem KB]\t[times called]\t[Name]\n"
LAYERS = "SELECT layer, op_type, mean_ms FROM layer_time ORDER BY rank"


def table(rows, total_us):
    """`rows` are a type, ms per call, a percentage, calls and a name."""
    cells = "\t{}\t0.100\t{:.3f}\t{:.3f}%\t0.000%\t0.000\t{}\t{}\n".format
    return (
        f"{RUN_ORDER}{COLUMNS}{''.join(cells(*row) for row in rows)}"
        f"Number of nodes executed: {len(rows)}\n"
        f"Timings (microseconds): count=1 curr={total_us}\n"
    )


def test_merged_kernels_rank_by_time_per_inference_not_per_call(lab):
    lab.ingest(TFLITE / "profile.csv")
    kernel = "Convolution (NHWC, F32) IGEMM"
    assert lab.rows(LAYERS)[:4] == [
        ("net/block0/LRN", "LOCAL_RESPONSE_NORMALIZATION", pytest.approx(3.07835, rel=1e-4)),
        ("net/block1/LRN", "LOCAL_RESPONSE_NORMALIZATION", pytest.approx(1.59247, rel=1e-4)),
        (f"Delegate/{kernel}:1", kernel, pytest.approx(3 * 0.296329, rel=1e-4)),
        ("net/block2/LRN", "LOCAL_RESPONSE_NORMALIZATION", pytest.approx(0.80605, rel=1e-4)),
    ]
    assert lab.value("SELECT sum(mean_ms) FROM layer_time") == pytest.approx(7.03285, rel=1e-4)
    start_up = "SELECT op_type FROM measures WHERE kind = 'overhead' AND metric = 'time'"
    assert set(lab.column(start_up)) == {"AllocateTensors", "ModifyGraphWithDelegate"}


def test_the_console_and_the_csv_name_the_same_layers(lab):
    lab.ingest(TFLITE / "profile.csv", TFLITE / "merged_kernels.log")
    pairs = "SELECT count(*) FROM layer_time GROUP BY layer, op_type, position"
    assert lab.column(pairs) == [2] * 10


def test_a_csv_that_went_through_a_spreadsheet_gives_the_same_rows(lab):
    text = (TFLITE / "profile.csv").read_text(encoding="utf-8")
    rows = [row.split(", ") for row in re.sub("(?m)^=.*", "#NAME?", text).splitlines()]

    def saved(cell, delimiter):
        return "".join(
            delimiter.join(map(cell, row + [""] * (9 - len(row)))) + "\n" for row in rows
        )

    def decimal_comma(cell):
        return cell.replace(".", ",") if re.fullmatch(r"[\d.]+%?", cell) else cell

    files = {"semicolons": saved(decimal_comma, ";"), "quoted": saved('"{}"'.format, ",")}
    lab.write({"plain": text, "blanks": text.expandtabs(), **files}).ingest()
    assert (
        lab.column("SELECT count(*) FROM layer_time GROUP BY layer, op_type, mean_ms") == [4] * 10
    )
    assert lab.warnings() == []


def test_a_table_with_its_columns_moved_is_read_by_heading(lab):
    moved = "name, times called, mem KB, cdf%, %, avg_ms, first, node type\n"
    lab.write({"moved.csv": moved + "[a]:0, 1, 0, 100%, 100%, 2.5, 2.6, ADD\n"}).ingest()
    assert lab.rows("SELECT layer, op_type, mean_ms FROM layer_time") == [("a", "ADD", 2.5)]


def test_a_loops_body_is_kept_but_not_ranked_again(lab):
    lab.ingest(TFLITE / "rnn_loop.log")
    assert lab.rows(LAYERS)[0] == ("while, while1", "WHILE", pytest.approx(1.521, abs=1e-3))
    assert lab.value("SELECT sum(mean_ms) FROM layer_time") == pytest.approx(1.53339, rel=1e-4)
    body = "FROM measures WHERE kind = 'nested' AND subgraph = 2 AND op_type = 'TANH'"
    assert lab.rows(f"SELECT name, metric, coalesce(per_pass, mean) {body} ORDER BY 2") == [
        ("node 2", "calls", 24),
        ("node 2", "time", pytest.approx(0.051, abs=1e-3)),
    ]


def test_a_delegates_internal_rows_are_inside_its_partitions(lab):
    lab.ingest(TFLITE / "delegate_internal.log")
    assert lab.rows("SELECT kind, position, round(mean_ms, 2) FROM layer_time ORDER BY rank") == [
        ("delegate", 11, 7.51),
        ("delegate", 12, 1.89),
        ("layer", 6, 1.65),
        ("layer", 10, 0.31),
    ]
    assert lab.value("SELECT count(*) FROM measures WHERE kind = 'nested'") == 9


def test_a_lost_heading_ranks_nothing_twice(lab):
    text = (TFLITE / "delegate_internal.log").read_text(encoding="utf-8")
    headings = ("Profiling Info for Benchmark", "Operator-wise", "Delegate internal", "=+ ")
    files = {str(n): re.sub(f"(?m)^{heading}.*", "", text) for n, heading in enumerate(headings)}
    lab.write(files).ingest()
    assert lab.column("SELECT round(sum(mean_ms), 2) FROM layer_time GROUP BY run") == [11.36] * 4


def test_in_2018_only_the_time_per_call_is_right(lab):
    rows = [("CONV_2D", 6, 0.15, 0, "[a]"), ("SOFTMAX", 2, 0.05, 0, "[b]")]
    lab.write({"old": table(rows, 8000)}).ingest()
    assert lab.rows(LAYERS) == [("a", "CONV_2D", 6), ("b", "SOFTMAX", 2)]


def test_hexagons_counters_are_not_times(lab):
    rows = [
        ("Supernode_8x8p32to8", 9000, 99.9, 1, "[x]:0"),
        ("TfLiteHexagonDelegate", 8, 0.089, 1, "[y]:9"),
        ("SOFTMAX", 1, 0.011, 1, "[z]:8"),
    ]
    lab.write({"dsp": "Hexagon Profiling : [1]\n" + table(rows, 9_009_000)}).ingest()
    assert lab.rows(LAYERS) == [("y", "TfLiteHexagonDelegate", 8), ("z", "SOFTMAX", 1)]
    assert lab.rows("SELECT code, count FROM problems") == [("ignored", 1)]


def test_a_table_cut_by_logcat_keeps_its_whole_rows_and_says_so(lab):
    lab.ingest(TFLITE / "logcat_benchmarks.txt")
    times = lab.column("SELECT mean_ms FROM layer_time ORDER BY position")
    assert times == [0.004, 0.823, 0.096, 1.418, 0.038, 0.262]
    message = lab.value("SELECT message FROM problems WHERE code = 'lost_at_source'")
    assert "stops after 6 of its rows" in message


def test_android_studio_names_the_process_on_a_messages_first_line_only(lab):
    prefix = "2023-06-14 10:55:21.084 3380-3391 tflite    com.example.app    I  "
    first, *rest = table([("ADD", 2, 100, 1, "[sum]:0")], 2000).splitlines(keepends=True)
    lab.write({"studio": prefix + first + "".join(" " * len(prefix) + row for row in rest)})
    lab.ingest()
    assert lab.rows(LAYERS) == [("sum", "ADD", 2)]
    assert lab.warnings() == []


def test_every_way_of_losing_rows_draws_a_warning(lab):
    whole = table([("ADD", 1, 25, 1, "[a]:0"), ("MUL", 1.5, 75, 2, "[b]:1")], 4000)
    lab.write(
        {
            "whole, twice": whole.replace("[a]", "[c]") * 2,
            "buffer": "Warning: Dropping ProfileBuffer event.\n" + whole,
            "row lost": re.sub(".*ADD.*\n", "", whole),
            "row garbled": whole.replace("1.000", "1.0?0"),
            "only the top": whole.replace("Run Order", "Top by Computation Time").replace(
                ": 2", ": 9"
            ),
            "no total": whole.partition("Timings")[0],
            "no tables": "Graph: [m]\nEnable op profiling: [1]\nAverage inference timings in us: "
            "Warmup: 1, Init: 2, Inference: 3\n",
        }
    ).ingest()
    found = """
        SELECT run, (SELECT sum(mean_ms) FROM layer_time WHERE run = r.run),
            (SELECT string_agg(code, ' ' ORDER BY code) FROM problems WHERE run = r.run)
        FROM runs r ORDER BY run
    """
    assert lab.rows(found) == [
        ("buffer", 4, "lost_at_source"),
        ("no tables", None, "cut_short"),
        ("no total", 4, "cut_short"),
        ("only the top", 4, "cut_short"),
        ("row garbled", 3, "bad_lines cut_short"),
        ("row lost", 3, "cut_short"),
        ("whole, twice#1", 4, None),
        ("whole, twice#2", 4, None),
    ]
