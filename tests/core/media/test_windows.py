import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from upstander_core.media.windows import merge_intervals, split_into_windows
from upstander_core.schemas.messages import Interval


@pytest.mark.parametrize(
    ("duration_s", "expected"),
    [(1, [(0, 1)]), (2.4, [(0, 2.4)]), (3, [(0, 2), (1, 3)]), (6, [(0, 2), (2, 4), (4, 6)])],
)
def test_last_window_absorbs_the_remainder(duration_s, expected):
    assert split_into_windows(0, duration_s) == [Interval(*bounds_s) for bounds_s in expected]


@given(st.integers(0, 400), st.floats(0.5, 32))
def test_windows_have_full_duration_and_cover_the_span(span_index, duration_s):
    start_s = span_index * 30
    windows = split_into_windows(start_s, start_s + duration_s)
    assert merge_intervals(windows) == [Interval(start_s, start_s + duration_s)]
    assert all(
        min(2, duration_s) - 1e-6 <= window.end_s - window.start_s <= 2.5 + 1e-6
        for window in windows
    )
    assert all(first.start_s < second.start_s for first, second in itertools.pairwise(windows))
