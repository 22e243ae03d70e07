"""The numpy steps agree with plain Python."""

import re
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from logpipe.formats.common import byte_tables
from logpipe.formats.common.line_shapes import LineShapes, Number, digit_mask

LINES = st.lists(st.text("01:9/ a\0é", max_size=5) | st.text("07x", min_size=25, max_size=40))


@pytest.fixture(params=[0, 1000], ids=["numpy", "dictionary"], scope="module")
def either_way(request):
    with patch.object(byte_tables, "_FEW_ROWS", request.param):
        yield


@pytest.mark.usefixtures("either_way")
@given(LINES, st.sampled_from([16, 64]), st.sampled_from(["", "\n"]))
def test_lines_are_grouped_by_shape_and_then_by_the_masked_bytes(texts, step, end):
    data = ("\n".join(texts * 2) + end).encode()
    lines = LineShapes(data, step)
    plain = data.splitlines(keepends=True)
    shapes = [re.sub(b"[0-9]", b"0", line) for line in plain]
    assert [lines.shapes[shape] for shape in lines.shape_of] == shapes
    assert len(lines.shapes) == len(set(shapes))

    spans = [slice(0, 2), slice(20, 31)]
    masks = [digit_mask(shape, spans) for shape in lines.shapes]
    group_of, examples = lines.split(masks)
    keys = [(shape, line[:2], line[20:31]) for shape, line in zip(shapes, plain, strict=True)]
    assert [keys[examples[group]] for group in group_of] == keys
    assert len(examples) == len(set(keys))


def test_more_shapes_than_the_hash_has_slots():
    plain = [f"{n:017b}\n".translate({48: "a", 49: "b"}).encode() for n in range(70_000)]
    lines = LineShapes(b"".join(plain), 16)
    assert [lines.shapes[shape] for shape in lines.shape_of] == plain


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("9007199254740991", 2**53 - 1),
        ("-42", -42),
        ("39,125", 39.125),
        ("1.170746", 1.170746),
        ("123:45:59.000000789", (123 * 3600 + 45 * 60 + 59) * 10**9 + 789),
        ("nan", np.nan),
    ],
)
def test_numbers_are_exact(text, value):
    lines = LineShapes(f"x={text};".encode())
    number = Number(2, lines.shapes[0][2:-1].decode())
    values, _ = lines.numbers(np.arange(1), lines.shape_of, [[number]])
    np.testing.assert_equal(values, [value])
