"""The model parsers, against the official ones and against damage."""

import json
import random
import struct

import pytest

from logpipe.formats.models import binary, onnx, tflite
from logpipe.formats.models.binary import DamagedModel, ModelBytes, ModelTooLarge
from tests.support import ROOT

MODELS = ROOT / "sample_models"
OFFICIAL = json.loads((MODELS / "official.json").read_text())


def parse(path, data=None):
    parser = onnx if path.endswith(".onnx") else tflite
    return parser.parse("m", ModelBytes((MODELS / path).read_bytes() if data is None else data))


def by_name(path):
    return {layer.layer: layer for layer in parse(path).layers}


@pytest.mark.parametrize("path", OFFICIAL)
def test_names_types_and_shapes_are_the_official_parsers(path):
    layers = parse(path).layers
    assert [[each.layer, each.op_type, each.shape, each.dtype] for each in layers] == [
        [name or "Flatten_12", op_type, shape, {"float32": "f32"}[dtype]]
        for name, op_type, shape, dtype in OFFICIAL[path]
    ]


def test_tflite_macs():
    layers = by_name("lark/lark.tflite") | by_name("rare.tflite")
    assert {name: layers[name].macs for name in ("stem/conv", "block1/dw", "block1/pw")} == {
        "stem/conv": 96 * 96 * 24 * 27,
        "block1/dw": 96 * 96 * 24 * 9,
        "block1/pw": 96 * 96 * 24 * 24,
    }
    rare = [layers[name].macs for name in ("head/logits", "up", "gram", "gelu", "block1/add")]
    assert rare == [240, 4 * 4 * 2 * 3 * 2 * 2, 8 * 3 * 8 * 3, None, None]


def test_unpacked_weights_count_for_their_user_at_their_stored_size():
    layers = by_name("lark/lark.tflite")
    stem = layers["stem/conv"]
    assert (stem.parameter_bytes, stem.weight_dtype) == (2 * (24 * 27 + 24), "f16")
    assert layers["stem/w/dequantize"].parameter_bytes == 0


def test_onnx_macs_and_weights_in_constant_nodes():
    layers = by_name("wren/build=1/wren.onnx")
    assert layers["/stem/Conv"].macs == 80 * 80 * 12 * 27
    assert (layers["/head/Gemm"].macs, layers["/head/Gemm"].parameter_bytes) == (60, 240)
    assert layers["/head/Constant"].parameter_bytes == 0
    assert layers["/stem/Relu"].fuses_into == layers["/stem/Conv"].position
    assert by_name("wren/build=2/wren.onnx")["/stem/Conv"].macs is None  # its batch is open


@pytest.mark.parametrize("path", ["rare.tflite", "lark/lark.tflite", "wren/build=1/wren.onnx"])
def test_damage_is_refused_or_gives_numbers_that_can_be_stored(path):
    whole, dice, refused = (MODELS / path).read_bytes(), random.Random(1), 0
    for _ in range(150):
        data = bytearray(whole)
        for _ in range(dice.randint(1, 8)):  # an ONNX file has its nodes first
            at = dice.randrange(min(len(data), 1500 if path.endswith("onnx") else len(data)))
            data[at] = dice.choice([0, 0x7F, 0x80, 0xFF, dice.randrange(256)])
        try:
            layers = parse(path, bytes(data)).layers
        except DamagedModel:
            refused += 1
        else:
            numbers = [n for e in layers for n in (e.macs, e.parameter_bytes, *(e.shape or ()))]
            assert all(number is None or 0 <= number < 1 << 63 for number in numbers)
    assert refused > 30


@pytest.mark.parametrize("path", ["lark/lark.tflite", "wren/build=1/wren.onnx"])
def test_a_cut_file_is_refused(path):
    whole = (MODELS / path).read_bytes()
    for length in range(1, len(whole) - 16, 97):
        with pytest.raises(DamagedModel):
            parse(path, whole[:length])


def test_the_work_is_bounded(monkeypatch):
    monkeypatch.setattr(binary, "MOST_FIELDS", 1000)
    with pytest.raises(ModelTooLarge):
        parse("m.onnx", b"\x08\x01" * 1000)
    # A root table whose list of operator codes has 1,000 entries that are all the next table.
    entries = b"".join(struct.pack("<I", 4 * (1000 - index)) for index in range(1000))
    head = struct.pack("<I4s4HiII", 16, b"TFL3", 8, 8, 0, 4, 8, 4, 1000)
    with pytest.raises(ModelTooLarge):
        parse("m.tflite", head + entries + bytes(8))
