"""Model files in a database: what they are joined to, and what they are not."""

import gzip

import pytest

from logpipe.store import edits
from logpipe.store.database import open_for_writing
from tests.support import ROOT, Lab

MODELS = ROOT / "sample_models"
LARK = (MODELS / "lark/lark.tflite").read_bytes()
LARK_MACS = 96 * 96 * 24 * (27 + 3 * (9 + 24)) + 240
IMAGE = 96 * 96 * 24 * 4
# Reconstructed: the stem's input and output, and the output of the next layer.
DUMP = f"""=== Beginning of kTfLiteArenaRw Dump: ===
Total size is {3 * IMAGE} bytes (2.531 MB), holding 3 tensors.
tensor 0: life_span: node [0, 2], size:  110592 bytes (0.105 MB).
tensor 5: life_span: node [0, 1], size:  {IMAGE} bytes (0.844 MB).
tensor 8: life_span: node [1, 2], size:  {IMAGE} bytes (0.844 MB).
Per-layer-info in the order of op execution:
Node 2: 995328 bytes (0.949 MB), utilization rate: 37.500%, 2 live tensors: [0,5]
Node 4: 1880064 bytes (1.793 MB), utilization rate: 70.833%, 3 live tensors: [0,5,8]
Node 6: 995328 bytes (0.949 MB), utilization rate: 37.500%, 2 live tensors: [0,8]
Top 3 memory-consuming layers:
===End of kTfLiteArenaRw Dump: ===
"""


def cost(lab, run, columns="model_layer, macs"):
    return lab.rows(
        f"SELECT {columns} FROM layer_cost WHERE run LIKE '{run}%' AND macs > 0 ORDER BY ALL"
    )


def test_xnnpacks_kernels_are_the_layers_of_the_cpu_run(zoo):
    on_cpu = cost(zoo, "lark/xnnpack=false")
    assert on_cpu == cost(zoo, "lark/xnnpack=true")
    assert sum(macs for _, macs in on_cpu) == LARK_MACS
    assert zoo.rows(
        "SELECT model_layer, basis FROM layer_cost "
        "WHERE run LIKE 'lark/%' AND (layer LIKE '%(ND):6' OR layer LIKE '%Reshape%') ORDER BY 1"
    ) == [("block2/add", "kernel order"), (None, None)]


def test_kernels_that_the_profile_merged_get_no_names(zoo):
    named = "SELECT model_layer FROM layer_cost WHERE run LIKE 'lark_lrn%' AND basis IS NOT NULL"
    assert zoo.column(named) == ["head/lrn"]


@pytest.mark.parametrize(("build", "width"), [(1, 16), (2, 48)])
def test_fused_and_padded_onnx_rows_have_the_macs_of_their_own_build(zoo, build, width):
    assert cost(zoo, f"wren/build={build}/run1", "model_layer, shape, macs") == [
        ("/blocks.0/expand/Conv", [1, 16, 80, 80], 6400 * 16 * 108),
        ("/blocks.0/project/Conv", [1, 12, 80, 80], 6400 * 12 * 16),
        ("/blocks.1/expand/Conv", [1, width, 80, 80], 6400 * width * 108),
        ("/blocks.1/project/Conv", [1, 12, 80, 80], 6400 * 12 * width),
        ("/head/Gemm", [1, 5], 60),
        ("/stem/Conv", [1, 12, 80, 80], 6400 * 12 * 27),
    ]


def test_every_row_of_layer_time_is_there_once_and_nothing_is_amiss(zoo):
    rows = "SELECT run, layer, mean_ms FROM {} ORDER BY ALL"
    assert zoo.rows(rows.format("layer_cost")) == zoo.rows(rows.format("layer_time"))
    assert zoo.warnings() == []


@pytest.fixture(scope="module")
def muddle(tmp_path_factory):
    """A folder for each way in which a model and a profile can meet."""
    profile = (MODELS / "lark/xnnpack=false/profile.txt").read_text()
    kernels = (MODELS / "lark/xnnpack=true/profile.txt").read_text()
    files = {
        "other/m.tflite": (MODELS / "lark_lrn/lark_lrn.tflite").read_bytes(),
        "wider/m.onnx": (MODELS / "wren/build=2/wren.onnx").read_bytes(),
        "wider/run.json.gz": (MODELS / "wren/build=1/run1.json.gz").read_bytes(),
        "kernels/m.tflite": (MODELS / "rare.tflite").read_bytes(),
        "kernels/profile.txt": kernels,
        "twins/a.tflite": LARK,
        "twins/b.tflite": LARK.replace(b"image", b"photo"),
        "cut/m.tflite": LARK[:5000],
        "cut/empty.onnx": b"",
        "cut/pointer.onnx": b"version https://git-lfs.github.com/spec/v1\n",
        "shelf/songbird.tflite.gz": gzip.compress(LARK),
        "both/right.bin": LARK,
        "both/wrong.tflite": (MODELS / "rare.tflite").read_bytes(),
        "both/arena.txt": DUMP,
        "both/resized.txt": DUMP.replace("110592", "110596"),
    }
    for number, folder in enumerate(("other", "twins", "cut", "both", "model=songbird")):
        files[f"{folder}/profile.txt"] = profile.replace("1.588", f"1.58{number}")
    lab = Lab(tmp_path_factory.mktemp("muddle")).write(files)
    lab.result = lab.ingest(jobs=1)
    return lab


def test_a_model_is_found_by_name_or_folder_and_only_if_it_fits(muddle):
    joined = "SELECT run, sum(macs) FROM layer_cost WHERE basis IS NOT NULL GROUP BY run ORDER BY 1"
    assert muddle.rows(joined) == [
        ("both/profile.txt", LARK_MACS),
        ("model=songbird/profile.txt", LARK_MACS),
    ]


def test_each_failure_has_a_problem_that_says_why(muddle):
    reasons = {
        "cut/empty.onnx": "is empty",
        "cut/m.tflite": "past the end",
        "cut/pointer.onnx": "Git LFS",
        "kernels/m.tflite": "do not pair",
        "other/m.tflite": "types or names",
        "twins/a.tflite": "fits as well",
        "twins/b.tflite": "fits as well",
        "wider/m.onnx": "channels",
    }
    found = dict(muddle.rows("SELECT path, message FROM problems WHERE code LIKE '%model%'"))
    assert found.keys() == reasons.keys()
    assert [path for path, reason in reasons.items() if reason not in found[path]] == []
    assert muddle.result.ok


def test_a_damaged_model_does_not_fail_a_strict_ingest(muddle):
    assert muddle.cli("ingest", "logs/cut", "--strict", "--dry-run", "--force").returncode == 0


def test_an_arena_gets_names_only_if_its_sizes_are_the_models(muddle):
    peak = "SELECT layer, name FROM peak_tensors WHERE run = 'both/{}.txt' ORDER BY tensor"
    names = ["image", "stem/conv", "block1/dw"]
    assert muddle.rows(peak.format("arena")) == [("block1/dw", name) for name in names]
    assert muddle.rows(peak.format("resized")) == [("node 4", None)] * 3


def test_what_would_lower_the_peak(muddle):
    assert muddle.rows(
        "SELECT spare_bytes, peak_without_bytes, peak_if_freed_bytes FROM peak_tensors "
        "WHERE run = 'both/arena.txt' AND tensor < 8 ORDER BY tensor"
    ) == [(IMAGE - 110592, 2 * IMAGE, 2 * IMAGE + 110592), (IMAGE - 110592, IMAGE + 110592, None)]


def test_a_model_is_stored_once_and_outlives_forgotten_runs(lab):
    lab.write({"m.tflite": LARK, "arena.txt": DUMP}).ingest(jobs=1)
    with open_for_writing(lab.db) as database:
        edits.forget(database, ["arena.txt"])
    assert lab.value("SELECT count(*) FROM model_layers") == 21
    assert lab.ingest(jobs=1, force=True).models == ["m.tflite"]
    assert lab.value("SELECT count(*) FROM model_layers") == 21
