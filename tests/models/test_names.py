"""Blocks, patterns and renames, which depend on names alone."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from logpipe.analysis.layers.blocks import MOST_BLOCKS, block_tree, find_blocks
from logpipe.analysis.layers.groups import Grouping
from logpipe.analysis.layers.profiles import Layer
from logpipe.analysis.layers.renames import Named, match_layers
from logpipe.errors import UsageError

NAMES = st.text("ab/._;:12 +", max_size=8)


def repeated(count, **times):
    return {name.format(i): ms for i in range(count) for name, ms in times.items()}


@pytest.mark.parametrize(
    ("times", "blocks"),
    [
        (
            repeated(
                4,
                **{"/enc/layer.{}/attn/q": 2, "/enc/layer.{}/attn/k": 2, "/enc/layer.{}/mlp/up": 5},
            ),
            {"enc/layer.*/attn/q", "enc/layer.*/attn/k", "enc/layer.*/mlp"},
        ),
        (
            repeated(
                4, **{"model.h.{}.attn.proj": 1, "model.h.{}.mlp.fc": 1, "model.h.{}.norm": 1}
            ),
            {"model/h.*/attn", "model/h.*/mlp", "model/h.*/norm"},
        ),
        (
            {"conv2d": 3, "conv2d_1": 3, "dw_1": 2, "dw_2": 2, "relu_1": 1, "reshape": 0.01},
            {"conv2d*", "dw_*", "relu_1", "other"},
        ),
        (repeated(3, **{"stage{}/conv": 1}), {"stage0", "stage1", "stage2"}),
        (
            {"a/MatMul;b/BiasAdd": 1, "b/Relu": 1, "conv3x3": 1, "conv1x1": 1},
            {"a", "b", "conv3x3", "conv1x1"},
        ),
    ],
)
def test_blocks(times, blocks):
    assert set(find_blocks(times).values()) == blocks


@given(st.dictionaries(NAMES, st.floats(0, 100)))
def test_every_layer_is_in_one_of_a_handful_of_blocks(times):
    blocks = find_blocks(times)
    assert blocks.keys() == times.keys()
    assert len(set(blocks.values())) <= MOST_BLOCKS + 1
    assert block_tree(times).time == pytest.approx(sum(times.values()))


def test_the_first_pattern_wins_and_a_block_name_is_a_pattern():
    names = ["/enc/l.0/attn/out/Add", "/enc/l.0/out/Add", "x[1]?", "x1y", "/enc/l.0/outer"]
    profile = [Layer(name, *[None] * (len(Layer._fields) - 1)) for name in names]
    [groups] = Grouping.parse(["a=*/attn/*", "f=enc/l.*/out,x[1]?"]).apply([profile])
    assert {group.name: [names.index(each.name) for each in group.layers] for group in groups} == {
        "a": [0],
        "f": [1, 2],
        "other": [3, 4],
    }


@pytest.mark.parametrize("group", ["blocks", "a=", "=b", "a=b,", ["op", "a=b"]])
def test_a_wrong_group_is_refused(group):
    with pytest.raises(UsageError, match="--group"):
        Grouping.parse(group)


def matches(old, new):
    """Each layer is written `name|type`. Layers that match by name are left out."""
    old, new = ([Named(*each.split("|")) for each in side] for side in (old, new))
    return [
        (found.inferred, [old[i].name for i in found.old], [new[i].name for i in found.new])
        for found in match_layers(old, new)
        if found.inferred or not (found.old and found.new)
    ]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (
            ["d/MatMul|MatMul"],
            ["d/MatMul_quant|Q"],
            [("renamed", ["d/MatMul"], ["d/MatMul_quant"])],
        ),
        (
            ["d/MatMul|MatMul", "d/Add|Add"],
            ["d/MatMul_quant|Q"],
            [("fused", ["d/MatMul", "d/Add"], ["d/MatMul_quant"])],
        ),
        (["a;b|FC"], ["a|FC", "b|ADD"], [("split", ["a;b"], ["a", "b"])]),
        (["c1|", "r1|"], ["c1 + r1|"], [("fused", ["c1", "r1"], ["c1 + r1"])]),
        (
            ["conv/Conv|Conv", "act/Relu|Relu"],
            ["act/Relu_output_0_nchwc|Conv"],
            [("fused", ["act/Relu", "conv/Conv"], ["act/Relu_output_0_nchwc"])],
        ),
        (["x|A", "BiasGelu|BiasGelu"], ["x|A", "Gelu|Gelu"], [("renamed", ["BiasGelu"], ["Gelu"])]),
        # An inserted operator shifts the numbers of those after it.
        (
            ["node 0|CONV", "node 1|FC"],
            ["node 0|CONV", "node 1|PAD", "node 2|FC"],
            [("renamed", ["node 1"], ["node 2"]), (None, [], ["node 1"])],
        ),
        # Beside a layer that is unchanged, a missing one is really gone.
        (["d/MatMul|MatMul", "d/Add|Add"], ["d/MatMul|MatMul"], [(None, ["d/Add"], [])]),
        (["pool|Pool"], ["norm|Norm"], [(None, ["pool"], []), (None, [], ["norm"])]),
    ],
)
def test_renames(old, new, expected):
    assert matches(old, new) == expected


LAYERS = st.lists(st.builds(Named, NAMES, st.sampled_from([None, "A", "AB", "C"])), max_size=8)


@given(LAYERS, LAYERS)
def test_every_layer_is_in_exactly_one_match(old, new):
    found = match_layers(old, new)
    assert sorted(index for match in found for index in match.old) == list(range(len(old)))
    assert sorted(index for match in found for index in match.new) == list(range(len(new)))
