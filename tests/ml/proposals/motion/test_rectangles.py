import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from upstander_ml.proposals.motion.rectangles import Rectangle, merge_rectangles

RECTANGLES = st.builds(
    lambda left, top, width, height: Rectangle(left, top, left + width, top + height),
    *[st.integers(0, 99)] * 2,
    *[st.integers(1, 30)] * 2,
)


@pytest.mark.parametrize(
    ("foot", "is_merged"),
    [
        (Rectangle(5, 43, 12, 48), True),
        (Rectangle(5, 46, 12, 50), False),
        (Rectangle(11, 0, 20, 9), False),
    ],
)
def test_equations_1_and_2_tolerate_only_a_vertical_gap(foot, is_merged):
    body = Rectangle(0, 0, 10, 40)
    expected = [Rectangle(0, 0, 12, 48)] if is_merged else [body, foot]
    assert merge_rectangles([body, foot], 5) == expected


@given(st.lists(RECTANGLES, max_size=12))
def test_merged_rectangles_cover_the_input_and_do_not_collide(rectangles):
    merged = merge_rectangles(rectangles, 3)
    assert all(any(outer.compute_union(inner) == outer for outer in merged) for inner in rectangles)
    pairs = itertools.combinations(merged, 2)
    assert not any(first.collides_with(second, 3) for first, second in pairs)
