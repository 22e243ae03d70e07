import pytest

from tests.support import DATA

LOGS = DATA / "nntrainer"
LEARNING = "SELECT name, metric, list(value ORDER BY sequence) FROM samples GROUP BY ALL"
HEADER = "profiled for 9000\n  key  avg  min  max  sum  pct\n=====\n"
ROW = "fc:forward(dense)  1000  900  1100  4002  44.47\n"


def learning(lab):
    return {(name, metric): values for name, metric, values in lab.rows(LEARNING)}


def test_a_profile_ranks_only_its_layer_rows(lab):
    lab.ingest(LOGS / "profile-2025.log")
    assert lab.rows("SELECT status, duration_ms FROM runs") == [("ok", 11691.967)]
    assert lab.value("SELECT sum(total_ms) FROM layer_time") == pytest.approx(9591.277)
    # 17 passes, of which 10 train; each row lost its first 2 calls.
    per_pass = 3974.645 / 15 + (1974.342 + 3052.359) / 8 * 10 / 17
    assert lab.rows("SELECT layer, op_type, total_ms, mean_ms FROM top_layers(1)") == [
        ("conv2", "conv2d", pytest.approx(9001.346), pytest.approx(per_pass))
    ]
    assert lab.rows("SELECT kind, total FROM measures WHERE name = 'conv2d'") == [
        ("nested", 11075.461)
    ]
    assert lab.rows("SELECT kind, peak_bytes FROM memory") == [("pool", 1458464)]
    assert lab.rows("SELECT code, count FROM problems") == [("ignored", 3)]


def test_weight_updates_are_what_a_type_holds_beyond_its_layers(lab):
    lab.ingest(LOGS / "profile-adam.log")
    assert lab.rows("SELECT layer, kind, total_ms FROM top_layers(2)") == [
        ("update of fully_connected layers + overhead", "shared", pytest.approx(2335.094)),
        ("fc_big", "layer", pytest.approx(108.083)),
    ]


def test_epochs_and_the_test_result(lab):
    lab.ingest(LOGS / "test-result.log")
    found = learning(lab)
    assert len(found.pop(("training", "batch_loss"))) == 12
    assert found == {
        ("training", "loss"): [1.56083, 1.38638],
        ("validation", "accuracy"): [0.25, 0.25],
        ("validation", "loss"): [1.38824, 1.38926],
        ("test", "accuracy"): [pytest.approx(0.333333)],
        ("test", "loss"): [1.38368],
    }
    assert lab.value("SELECT status FROM runs") == "ok"


def test_a_report_on_the_line_of_the_test_result(lab):
    text = (LOGS / "test-result.log").read_bytes().decode() + HEADER + ROW + "=====\n"
    lab.write({"out.log": text}).ingest()
    assert lab.rows(
        "SELECT status, duration_ms, mean_ms FROM runs JOIN layer_time USING (run)"
    ) == [("ok", 9, pytest.approx(1.0005))]


def test_library_messages_inside_records(lab):
    lab.ingest(LOGS / "library-messages.log")
    found = learning(lab)
    assert found["training", "loss"] == [0.142405]
    assert (len(found["training", "batch_loss"]), lab.warnings()) == (8, [])


def test_the_debug_log_is_no_console(lab):
    line = (
        "[NNTRAINER INFO 2025-01-02 03:04:05] (a.cpp:operator():8) # 1 / 3 - Training Loss: 2.3\n"
    )
    lab.write({"log_nntrainer.out": line, "out.log": "#1/1 - Training Loss: 1e-05\n"}).ingest()
    assert lab.rows("SELECT run, value FROM samples") == [("out.log", 1e-05)]


def test_an_old_progress_bar_and_a_loss_that_diverges(lab):
    text = "#1/2 [ =====      ] 25% ( Training Loss: 2.1 )\r#1/2 - Training Loss: 2\n"
    lab.write({"out.log": text + "#2/2 - Training Loss: -nan\n"}).ingest()
    assert learning(lab) == {("training", "batch_loss"): [2.1], ("training", "loss"): [2]}
    assert lab.warnings() == ["bad_values"]


def test_training_that_starts_over_is_another_run(lab):
    killed = "#1/3 - Training Loss: 3\n#2/3 [ 0 ]  ( Training Loss: 2.5 )\r"
    lab.write({"out.log": killed + "#1/1 - Training Loss: 1\n"}).ingest()
    assert lab.column("SELECT status FROM runs ORDER BY part") == ["partial", "ok"]


def test_processes_in_logcat_stay_apart(lab):
    lines = [
        f"01-02 03:04:05.678 {pid} {pid} I app: #{epoch}/2 - Training Loss: {pid}\n"
        for epoch in (1, 2)
        for pid in (10, 20)
    ]
    lab.write({"logcat.txt": "".join(lines)}).ingest()
    assert lab.rows("SELECT n, mean FROM measures ORDER BY run") == [(2, 10), (2, 20)]


def test_a_pasted_memory_table_with_cells_that_touch(lab):
    lab.ingest(LOGS / "swap-table.txt")
    assert lab.rows("SELECT n, max FROM measures WHERE metric = 'size'") == [(66, 2080)]
    assert lab.value("SELECT status FROM runs") == "partial"


def test_the_oldest_memory_table(lab):
    rows = "ALLOC 100 MemoryPool #0 0\nALLOC 300 MemoryPool #1 0\nDEALLOC 100 MemoryPool #1 999\n"
    lab.write({"out.log": "event  current size  info  dur\n====\n" + rows}).ingest()
    assert lab.rows("SELECT status, peak_bytes FROM runs JOIN memory USING (run)") == [("ok", 300)]


@pytest.mark.parametrize(
    ("table", "status", "total"),
    [
        ("key avg min max sum\n===\nfc:forward(dense) 1000 900 1100 4000\n", "ok", 4),
        ("key avg min max\n===\nfc:forward(dense) 1000 900 1100\n", "ok", None),
        (ROW, "partial", 4.002),
        (HEADER + ROW + "out:forward(dense)  10  10  10  4", "partial", 4.002),
    ],
    ids=["no pct", "no sum", "no header", "cut"],
)
def test_older_and_broken_time_tables(lab, table, status, total):
    lab.write({"out.log": table}).ingest()
    assert lab.rows("SELECT status, layer, total_ms FROM runs JOIN layer_time USING (run)") == [
        (status, "fc", total)
    ]


def test_each_inference_has_its_own_row(lab):
    calls = "nn_forward 2000 2000 2000 2000 22.22\nnn_forward 3000 3000 3000 3000 33.33\n"
    lab.write({"out.log": (HEADER + calls + ROW + "=====\n") * 2}).ingest()
    assert lab.rows("SELECT name, n, mean_ms FROM latency") == [("forward", 2, 2.5)] * 2


def test_a_row_that_contradicts_itself(lab):
    lab.write({"out.log": HEADER + ROW + "b:forward(dense) 5 7 9 50 0.55\n=====\n"}).ingest()
    assert (lab.column("SELECT layer FROM layer_time"), lab.warnings()) == (["fc"], ["bad_values"])


@pytest.mark.parametrize(
    ("first", "last", "losses"),
    [
        ("2.5", "1.79515", [2.5, 1.79515]),
        ("2.5", "0.0795151", [2.5, 0.0795151]),
        ("2.5", "1.7951", [2.5]),
        ("2e-05", "1.79515", [2e-05]),
        ("2.5 >> [ Accuracy: 25% - Validation Loss : 2 ]", "1.79515", [2.5]),
    ],
    ids=["whole", "whole below 1", "a digit short", "no exponent", "no validation"],
)
def test_a_last_loss_with_no_line_end_counts_if_it_cannot_be_cut(lab, first, last, losses):
    lab.write({"a": f"#1/2 - Training Loss: {first}\n#2/2 - Training Loss: {last}"}).ingest()
    assert learning(lab)["training", "loss"] == losses
    assert lab.value("SELECT status FROM runs") == ("ok" if len(losses) == 2 else "partial")
