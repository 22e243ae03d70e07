"""Changes per layer."""

import pytest

from tests.comparison.stores import repeats, run


def changes(result):
    return [(row.layer, round(row.delta_ms, 6), row.status) for row in result.layers]


def test_layers_match_by_name_then_order_and_add_up(compare):
    old = run(1, 10, layers=[("conv", 1), ("gone", 0.5), ("conv", 2), ("pool", 3)])
    new = run(2, 17, layers=[("new", 1), ("conv", 1), ("pool", 2.75), ("conv", 4)])
    assert changes(compare([old, new])) == [
        ("conv #2", 2, "matched"),
        ("new", 1, "added"),
        ("gone", -0.5, "removed"),
        ("pool", -0.25, "matched"),
        ("conv #1", 0, "matched"),
        ("unexplained", 4.75, "unexplained"),
    ]


def test_on_unlike_devices_they_add_up_to_the_fleets_change(compare):
    runs = []
    for device, ms, extra in (("fast", 10, 5), ("slow", 1000, 100)):
        runs.append(run(1, ms, device=device, layers=[("a", ms / 2), ("b", ms / 2)]))
        runs.append(
            run(2, ms + extra, device=device, layers=[("a", ms / 2 + extra), ("b", ms / 2)])
        )
    expected = (15 * 1100) ** 0.5 - 100
    assert [row.delta_ms for row in compare(runs).layers] == pytest.approx([expected, 0, 0])


def test_layers_never_gate(compare):
    runs = repeats(1, 10, layers=[("a", 1), ("b", 9)]) + repeats(2, 10, layers=[("a", 9), ("b", 1)])
    assert compare(runs).verdict == "pass"


def test_an_unprofiled_side_does_not_make_every_layer_added(compare):
    assert compare([run(1, 10), run(2, 12, layers=[("a", 12)])]).layers == ()
