"""ExecuTorch's Inspector tables."""

import pytest

from tests.formats import direct
from tests.support import DATA

BOX = (DATA / "executorch/inspector.txt").read_text("utf-8")
CELLS = [
    [cell.strip() for cell in row.split("│")[1:-1]] for row in BOX.splitlines() if row[0] == "│"
]


def read(tmp_path, text):
    (tmp_path / "table").write_text(text, "utf-8")
    return direct.read(tmp_path / "table")[0]


def saved(rows, delimiter="\t"):
    return "".join(delimiter.join(f'"{cell}"' for cell in row) + "\n" for row in rows)


def test_each_moment_of_a_pass_is_ranked_once(lab):
    lab.ingest(DATA / "executorch/inspector.txt")
    assert lab.rows("SELECT mean_ms, p90_ms, init_ms FROM latency") == [(9.24918, 9.48745, 12.46)]
    assert lab.column("SELECT layer FROM layer_time WHERE rank <= 2 ORDER BY rank") == [
        "native_call_native_layer_norm.out",
        "Delegate/Convolution (NHWC, F32) IGEMM #1",
    ]
    assert lab.value("SELECT sum(mean_ms) FROM layer_time") == pytest.approx(9.18083)
    assert lab.rows("SELECT labels['delegate'], delegation FROM runs") == [("xnnpack", "partial")]
    assert lab.warnings() == []


@pytest.mark.parametrize("delimiter", "\t,;|")
def test_a_saved_and_sorted_table_gives_the_same_series(tmp_path, delimiter):
    rows = [CELLS[0], *sorted(CELLS[1:], key=lambda row: float(row[6]))]
    [run], [printed] = read(tmp_path, saved(rows, delimiter)), read(tmp_path, BOX)
    assert direct.figures(run) == direct.figures(printed)


def test_the_data_frame_has_samples_and_repeats_each_operator(tmp_path):
    text = (
        ",event_block_name,event_name,raw,avg (us)\n0,Execute,native_call_add.out,[],2000\n"
        '1,Execute,OPERATOR_CALL,[],2100\n2,Execute,Method::execute,"[2000.0, 3000.0]",2500\n'
    )
    [run] = read(tmp_path, text)
    assert [(each.name, each.mean, each.values) for each in run.series] == [
        ("native_call_add.out", 2, []),
        ("inference", None, [2, 3]),
    ]


def test_cycles_never_become_times(tmp_path):
    [run] = read(tmp_path, BOX.replace("(ms)", "(cycles)"))
    assert {each.metric for each in run.series} == {"cycles"}


def test_kernels_in_another_unit_leave_their_call_in_the_ranking(tmp_path):
    rows = [[*row[:3], *["5e6"] * 6, *row[9:]] if row[10] == "True" else row for row in CELLS]
    [run] = read(tmp_path, saved(rows))
    assert sum(each.mean for each in run.series if each.metric == "time") == pytest.approx(9.18083)
    assert "nanoseconds" in run.problems[0].message


def test_a_cut_table_is_an_excerpt_and_each_block_is_a_run(tmp_path):
    [run] = read(tmp_path, saved(CELLS[:-2]))
    assert (run.status, "excerpt" in run.problems[0].message) == ("partial", True)
    runs = read(tmp_path, saved(CELLS + CELLS[3:]))
    assert [run.labels["block"] for run in runs] == ["Execute", "Execute-2"]
