"""`top`, `compare`, `matrix` and the breakdown, on real recordings."""

import json

import pytest

import logpipe
from logpipe.analysis.matrix import matrix
from logpipe.analysis.top import top
from logpipe.errors import LogpipeError
from logpipe.reporting.comparison import markdown

MINILM = {"run": "minilm/onnxruntime/*"}
HALVES = ["attention=*/attention/*", "ffn=*/intermediate/*,*/output/*"]


def times(ranking, figure="steady_ms"):
    return {row.layer: getattr(row, figure) for row in ranking.rows}


def compare(zoo, label, old, new, **options):
    return logpipe.compare({label: old}, {label: new}, db=zoo.db, **options)


def test_a_transformers_blocks(database):
    for ranking in top(database, group="block", where={"run": "minilm/*"}):
        blocks = [f"encoder/layer.*/{name}" for name in ("attention", "intermediate", "output")]
        assert sorted(row.layer for row in ranking.rows[:3]) == blocks
        assert len(ranking.rows) <= 6


@pytest.mark.parametrize(
    ("group", "expected"),
    [(HALVES, {"attention": 15.58, "ffn": 21.19, "other": 1.83}), ("op", {"MatMul": 32.17})],
)
def test_groups_have_the_times_added_up_by_hand(database, group, expected):
    where = {"run": "minilm/onnxruntime/precision=fp32/*"}
    runs = [
        times(each, "mean_ms") for each in top(database, group=group, per_run=True, where=where)
    ]
    found = {name: sum(run[name] for run in runs) / 3 for name in expected}
    assert found == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize("group", ["op", "block", HALVES])
def test_groups_add_up_to_the_whole_however_few_are_shown(database, group):
    layers = top(database, k=10**30)
    for whole, grouped in zip(layers, top(database, k=2, group=group), strict=True):
        assert len(grouped.rows) <= 3
        total = sum(row.steady_ms for row in whole.rows)
        assert sum(times(grouped).values()) == pytest.approx(total)
        assert sum(row.share for row in grouped.rows) == pytest.approx(1)


def test_compare_follows_quantisation_with_the_times_of_top(zoo, database):
    rows = compare(zoo, "precision", "fp32", "int8", where=MINILM).layers
    lost = sum(abs(row.delta_ms) for row in rows if row.status != "matched")
    assert lost < 0.15 * abs(sum(row.delta_ms for row in rows))
    old, new = map(times, top(database, k=1000, where=MINILM))
    scope = "/encoder/layer.1/output/dense"
    [row] = [row for row in rows if row.layer == f"{scope}/MatMul_quant"]
    assert (row.inferred, row.baseline_layers) == ("fused", (f"{scope}/MatMul", f"{scope}/Add"))
    assert row.baseline_ms == pytest.approx(old[f"{scope}/MatMul"] + old[f"{scope}/Add"])
    assert row.candidate_ms == pytest.approx(new[row.layer])


def test_onnx_runtimes_profile_gives_shape_and_type_without_a_model(database):
    [row] = top(database, k=1, where={"run": "minilm/*fp32/r0*"})[0].rows
    assert (row.shape[:2], row.dtype, row.macs) == ([1, 128], "f32", None)


def test_a_block_that_was_renamed_is_one_row(zoo):
    rows = compare(zoo, "precision", "fp32", "int8", where=MINILM, group="block").layers
    assert [(row.layer, row.baseline_layers) for row in rows if row.inferred] == [
        ("Gelu", ("BiasGelu",))
    ]
    assert {row.status for row in rows} == {"matched", "unexplained"}


def test_a_wider_block_does_more_work(zoo):
    result = compare(zoo, "build", "1", "2", group=["b0=/blocks.0", "b1=/blocks.1", "none=x"])
    rows = {row.layer: row for row in result.layers}
    assert (rows["b1"].work, rows["b1"].candidate_macs / rows["b1"].baseline_macs) == ("more", 3)
    assert (result.layers[0].layer, rows["b0"].work) == ("b1", "same")
    assert "b1 (more work: 3x the MACs)" in markdown.render(result)
    assert any("No layer fell into none" in warning for warning in result.warnings)


def test_without_xnnpack_the_same_work_is_slower_layer_by_layer(zoo):
    result = compare(zoo, "xnnpack", "true", "false", where={"run": "lark/*"})
    [row] = [row for row in result.layers if row.layer == "block2/dw"]
    assert (row.work, row.inferred) == ("same", "kernel order")
    assert (row.baseline_ms, row.candidate_ms) == pytest.approx((0.281, 1.097), abs=0.001)
    assert "same work, slower" in markdown.render(result)


def test_the_parts_add_up_to_the_latency(zoo):
    rows = zoo.rows(
        "SELECT sum(steady_ms), any_value(mean_ms) FROM time_breakdown JOIN latency USING (run) "
        "WHERE run NOT LIKE 'lark%' GROUP BY run"
    )
    assert len(rows) == 15
    assert [parts for parts, _ in rows] == pytest.approx([latency for _, latency in rows])
    assert zoo.rows(
        "SELECT part, op_types FROM time_breakdown WHERE part IN ('fallback', 'layout') "
        "AND run IN ('lark_lrn/profile.txt', 'wren/build=1/run1.json.gz') ORDER BY part"
    ) == [("fallback", ["LOCAL_RESPONSE_NORMALIZATION"]), ("layout", ["ReorderOutput"])]


def test_the_matrix_marks_the_best_and_its_margin(zoo, database):
    [table] = matrix(database, "precision", group=HALVES, where=MINILM)
    assert [(each.title, len(each.runs)) for each in table.columns] == [
        ("precision=fp32", 3),
        ("precision=int8", 3),
    ]
    medians = zoo.column(
        "SELECT median(p50_ms) FROM latency WHERE run LIKE 'minilm/onnx%' "
        "GROUP BY run LIKE '%int8%' ORDER BY 1 DESC"
    )
    latency, *_, ffn, attention, other = table.rows
    assert (latency.values, latency.best, latency.within_noise) == (medians, 1, False)
    assert latency.margin == pytest.approx(medians[0] / medians[1] - 1)
    assert (ffn.name, attention.best, other.best) == ("ffn", 1, None)


def test_across_sources_the_blocks_line_up_and_nothing_is_marked(database):
    [table] = matrix(database, "source", where={"run": "minilm/*"})
    assert [each.source for each in table.columns] == ["onnxruntime"] * 2 + ["openvino-report"]
    [attention] = [row for row in table.rows if row.name == "encoder/layer.*/attention"]
    assert all(attention.values)
    assert {row.best for row in table.rows} == {None}
    assert "measure in different ways" in table.caveats[0]


def test_an_unknown_label_is_an_error_that_lists_the_known(database):
    with pytest.raises(LogpipeError, match=r"no.* label colour; .*precision"):
        matrix(database, "colour")


def test_the_commands_print_json(zoo):
    done = zoo.cli("matrix", "--by", "build", "--group", "op", "--format", "json")
    conv = [row for row in json.loads(done.stdout) if row["name"] == "Conv"]
    assert [(row["labels"], row["best"]) for row in conv] == [
        ({"build": "1"}, True),
        ({"build": "2"}, False),
    ]
    done = zoo.cli("top", "-k", 10**30, "--where", "xnnpack=true", "--format", "json")
    first = json.loads(done.stdout)[0]
    assert (first["layer"], first["shape"], first["dtype"]) == ("stem/conv", [1, 96, 96, 24], "f32")
    assert first["gmacs_per_second"] == pytest.approx(96 * 96 * 24 * 27 / 0.406e6, rel=0.002)


def test_the_rules_read_the_times_of_layer_time(zoo, fleet):
    rows = "SELECT run_id, layer, position, kind, round(steady_ms, 9) FROM _logpipe.{} ORDER BY ALL"
    ranked = "layer_time WHERE kind <> 'element' AND steady_ms IS NOT NULL"
    for lab in (zoo, fleet):
        assert lab.rows(rows.format("layer_rows")) == lab.rows(rows.format(ranked))
