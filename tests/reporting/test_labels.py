"""Shortened names stay short and different."""

from hypothesis import given
from hypothesis import strategies as st

from logpipe.rendering.labels import distinct, slug


def test_the_part_that_tells_names_apart_is_kept_even_in_the_middle():
    names = [
        f"StatefulPartitionedCall/model/backbone/stage_{n}/depthwise/BiasAdd;model/backbone/Relu6"
        for n in (3, 12)
    ]
    short = distinct(names, 40)
    assert ["stage_3/" in short[0], "stage_12/" in short[1]] == [True, True]
    assert max(map(len, short)) <= 40


@given(st.lists(st.text("ab/_1", max_size=60), max_size=6))
def test_every_name_fits_and_a_short_one_is_unchanged(names):
    for name, short in zip(names, distinct(names, 20), strict=True):
        assert len(short) <= 20
        assert short == name or len(name) > 20


def test_file_names_are_plain_and_differ_where_letters_are_lost():
    assert slug(["../Face Landmark", "threads4"]) == "face-landmark-threads4"
    assert len({slug([name]) for name in ("検出", "分類", "x" * 99 + "a", "x" * 99 + "b")}) == 4
