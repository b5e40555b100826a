import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from upstander_core.media.shots import Frame, split_at_shot_boundaries
from upstander_core.media.windows import merge_intervals, split_into_windows
from upstander_core.schemas.messages import Interval, SeekPoint, Span

SHOT_FRAME_COUNTS = st.lists(st.integers(10, 70), min_size=1, max_size=6)


def split_scene(get_grey_level, start_s, end_s, stream_end_s):
    times_s = (start_s + index / 8 for index in itertools.count())
    source = (
        (time_s, Frame(time_s, np.full((4, 4, 3), get_grey_level(time_s), np.uint8)))
        for time_s in times_s
    )
    span = Span(start_s, end_s, 0, SeekPoint(0, 0, 0, 0), stream_end_s)
    return list(split_at_shot_boundaries(source, span))


def make_shots(frame_counts):
    """Return the shot boundaries, and a function from time to the grey level of the shot."""
    boundaries_s = np.cumsum([0, *frame_counts]) / 8
    return (
        boundaries_s,
        lambda time_s: 50 + 100 * (np.searchsorted(boundaries_s, time_s, "right") % 2),
    )


@given(SHOT_FRAME_COUNTS)
def test_each_shot_is_split_like_a_separate_clip(frame_counts):
    boundaries_s, get_grey_level = make_shots(frame_counts)
    expected = [
        window
        for bounds_s in itertools.pairwise(boundaries_s)
        for window in split_into_windows(*bounds_s)
    ]
    windows = split_scene(get_grey_level, 0, boundaries_s[-1], boundaries_s[-1])
    assert [window.interval for window in windows] == expected


@given(SHOT_FRAME_COUNTS, st.integers(1, 10))
def test_windows_cover_both_spans_and_never_cross_a_shot(frame_counts, first_span_window_count):
    boundaries_s, get_grey_level = make_shots([*frame_counts, 180])
    end_s, span_boundary_s = boundaries_s[-1], 2 * first_span_window_count
    windows = split_scene(get_grey_level, 0, span_boundary_s, end_s)
    windows += split_scene(get_grey_level, span_boundary_s, end_s, end_s)
    assert merge_intervals(window.interval for window in windows) == [Interval(0, end_s)]
    assert all(len({int(frame.rgb[0, 0, 0]) for frame in window.frames}) == 1 for window in windows)


@pytest.mark.parametrize(
    "get_grey_level",
    [lambda time_s: 250 if time_s == 1 else 50, lambda time_s: 50 + 100 * (int(time_s) % 2)],
    ids=["flash", "1 fps"],
)
def test_repeated_difference_is_not_a_shot_boundary(get_grey_level):
    windows = split_scene(get_grey_level, 0, 6, 6)
    assert [window.interval for window in windows] == split_into_windows(0, 6)
