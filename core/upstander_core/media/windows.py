"""Splits time intervals into analysis windows, and merges intervals."""

import math
from collections.abc import Iterable

from upstander_core.schemas.messages import Interval

WINDOW_S = 2.0
# A remainder up to this duration extends the last window, which saves one inference.
MAX_REMAINDER_S = 0.5


def split_into_windows(start_s: float, end_s: float) -> list[Interval]:
    """Cover the interval with 2 s windows. The last may overlap its predecessor to reach 2 s."""
    window_count = max(1, math.ceil((end_s - start_s - MAX_REMAINDER_S) / WINDOW_S))
    starts_s = [start_s + WINDOW_S * index for index in range(window_count)]
    last_window = Interval(max(start_s, min(starts_s[-1], end_s - WINDOW_S)), end_s)
    return [*(Interval(start, start + WINDOW_S) for start in starts_s[:-1]), last_window]


def merge_intervals(intervals: Iterable[Interval]) -> list[Interval]:
    """Merge adjacent and overlapping intervals, and sort the result by start time."""
    merged: list[Interval] = []
    for interval in sorted(intervals, key=lambda interval: interval.start_s):
        if merged and interval.start_s <= merged[-1].end_s:
            merged[-1] = Interval(merged[-1].start_s, max(merged[-1].end_s, interval.end_s))
        else:
            merged.append(interval)
    return merged
