"""Arena dumps and interpreter states."""

import re

from tests.support import DATA, SAMPLES

TFLITE = DATA / "tflite"
EMBEDDER = SAMPLES / "phone-d" / "409" / "embedder.log"
ARENAS = "SELECT arena, size_bytes, peak_bytes FROM arenas ORDER BY run, dump"


def dump(tensors, steps, live="[0]"):
    """Every tensor has 8 bytes, and lives from the first step to the last."""
    span = "tensor {}: life_span: node [0, {}], size:  8 bytes (0.000 MB).\n".format
    step = "Node {}: {} bytes (0.000 MB), utilization rate: 100.000%, 1 live tensors: {}\n".format
    return (
        "=== Beginning of kTfLiteArenaRw Dump: ===\n"
        f"Total size is {8 * tensors} bytes (0.000 MB), holding {tensors} tensors.\n"
        + "".join(span(tensor, steps - 1) for tensor in range(tensors))
        + "".join(step(node, 8 * tensors, live) for node in range(steps))
        + "===End of kTfLiteArenaRw Dump: ===\n"
    )


def test_bytes_per_step_are_recomputed_under_a_delegate(lab):
    lab.ingest(EMBEDDER)
    # The plan is [15,2,16,6,17,10,18,14], so node ids are not steps.
    steps = lab.column("SELECT bytes FROM layer_memory ORDER BY step")
    assert steps == [720896, 983040, 983040, 589824, 589824, 393216, 327936, 197120]
    printed = "SELECT max FROM measures WHERE metric = 'printed_memory' ORDER BY position"
    assert lab.column(printed)[:4] == [196864, 983040, 196864, 327936]
    assert lab.rows("SELECT code, count FROM problems") == [("corrected", 7)]
    assert lab.rows("SELECT step, layer, op_type FROM top_memory(1)") == [
        (1, "net/block0/LRN", "LOCAL_RESPONSE_NORMALIZATION")
    ]


def test_a_benchmark_and_its_dumps_are_one_run(lab):
    lab.ingest(SAMPLES / "phone-d" / "412" / "conformer.log")
    joined = "runs JOIN arenas USING (run) JOIN latency USING (run)"
    one_row = f"SELECT model, round(utilization, 3) FROM {joined}"  # the log claims 0.096
    assert lab.rows(one_row) == [("conformer", 1)]
    counts = "SELECT metric, mean FROM measures WHERE kind = 'model' AND unit = 'count'"
    assert dict(lab.rows(counts)) == {"delegated_nodes": 137, "nodes": 138}


def test_dumps_above_a_benchmark_are_a_run_of_their_own(lab):
    lab.write({"both": dump(2, 1) + EMBEDDER.read_text(encoding="utf-8")}).ingest()
    sizes = "SELECT model, size_bytes FROM runs JOIN arenas USING (run) ORDER BY part"
    assert lab.rows(sizes) == [(None, 16), ("embedder_lrn", 983040)]


def test_repeated_dumps_are_snapshots_and_are_never_added(lab):
    lab.ingest(TFLITE / "resized.txt")
    normal = "SELECT dump, size_bytes, round(utilization, 2) FROM arenas WHERE arena = 'normal'"
    assert sorted(lab.rows(normal)) == [(1, 983168, 1), (3, 3932288, 1), (5, 3932288, 0.25)]
    assert lab.rows("SELECT kind, peak_bytes FROM memory") == [("arena", 3932288 + 287552)]
    assert lab.rows("SELECT code FROM problems") == []


def test_subgraphs_have_their_own_ids_and_a_released_arena_has_no_utilization(lab):
    lab.ingest(TFLITE / "rnn_loop.log")
    arenas = (
        "SELECT subgraph, size_bytes, peak_bytes, utilization IS NULL FROM arenas ORDER BY dump"
    )
    assert lab.rows(arenas) == [
        (0, 10756, 10756, False),
        (1, 65, 5, False),
        (2, 16448, 16388, False),
        (0, 10756, 10756, False),
        (1, 0, 5, True),
        (2, 0, 16388, True),
    ]
    names = "SELECT name FROM tensors WHERE tensor = 3 AND dump <= 2 ORDER BY dump"
    assert lab.column(names) == ["encoder/dense/MatMul;e...", "while/Less"]
    assert lab.value("SELECT peak_bytes FROM memory WHERE kind = 'arena'") == 27269


def test_logcat_processes_are_runs_and_a_cut_dump_has_no_peak(lab):
    lab.ingest(TFLITE / "logcat_dumps.txt")
    assert lab.column("SELECT status FROM runs ORDER BY part") == ["partial", "ok"]
    assert lab.rows(ARENAS) == [
        ("normal", 14032, 13856),
        ("persistent", 11696, None),
        ("normal", 983168, 983040),
    ]
    assert "3 of its 7" in lab.value("SELECT message FROM problems WHERE severity = 'warning'")


def test_a_state_with_no_dump_gives_sizes_but_no_life_spans(lab):
    lab.ingest(TFLITE / "browser_state.txt")
    assert lab.rows(ARENAS) == [("normal", 774144, None), ("persistent", 147744, None)]
    tensors = "SELECT count(*), count(name), count(first_step), max(size_bytes) FROM tensors"
    assert lab.rows(f"{tensors} GROUP BY dump ORDER BY dump") == [
        (15, 12, 0, 221184),
        (4, 4, 0, 82944),
    ]
    assert lab.warnings() == []


def test_an_older_state_gives_tensors_but_no_arena_size(lab):
    state = """Interpreter has 3 tensors and 1 nodes
Inputs: 0
Tensor   0 my input   kTfLiteFloat32  kTfLiteArenaRw      16000 bytes ( 0.0 MB)  1 25 20 8
Tensor   1 weights    kTfLiteFloat32   kTfLiteMmapRo        640 bytes ( 0.0 MB)  8 20
Tensor   2 state      kTfLiteFloat32 kTfLiteArenaRwPersistent  4 bytes ( 0.0 MB)
Node   0 Operator Builtin Code   3
  Inputs: 0 1
"""
    lab.write({"old": state}).ingest()
    assert lab.rows("SELECT arena, name, size_bytes FROM tensors ORDER BY tensor") == [
        ("normal", "my input", 16000),
        ("persistent", "state", 4),
    ]
    assert lab.rows(ARENAS) == [("normal", None, None), ("persistent", None, None)]
    assert lab.rows("SELECT * FROM memory") == []
    assert lab.warnings() == []


def test_a_dump_that_lost_a_line_gives_no_peak(lab):
    text = EMBEDDER.read_text(encoding="utf-8")
    lost = {"tensor": "tensor 7: .*\n", "node": "Node 16: .*\n", "size": "Total size is .*\n"}
    lab.write({name: re.sub(line, "", text) for name, line in lost.items()}).ingest()
    peaks = "SELECT status, peak_bytes FROM runs JOIN arenas USING (run)"
    assert lab.rows(peaks) == [("partial", None)] * 3


def test_input_past_a_limit_is_refused_by_name(lab):
    state = EMBEDDER.read_text(encoding="utf-8").replace("[15,2,16,", "[0-4000000000,")
    lab.write(
        {
            "at the limit": dump(1, 1, "[1-1000000]"),
            "live tensors": dump(1, 1, "[0-1000000]"),
            "plan": state,
            "steps": dump(31_700, 31_700),
        }
    ).ingest()
    assert lab.column("SELECT path FROM runs") == ["at the limit"]
    refusals = dict(lab.rows("SELECT path, message FROM problems WHERE code = 'over_limit'"))
    assert "1,000,000 numbers in a range list" in refusals["live tensors"]
    assert "numbers in a range list" in refusals["plan"]
    assert "tensors times steps" in refusals["steps"]


def test_a_tensor_that_is_never_freed_lives_to_the_last_step(lab):
    lab.ingest(SAMPLES / "phone-d" / "412" / "conformer.log")
    # The plan has three steps, and the log says [0, 139], which is the largest node id.
    assert lab.rows("SELECT first_step, last_step FROM tensors WHERE tensor = 0") == [(0, 2)]
