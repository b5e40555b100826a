"""Resamples video of any frame rate to `SAMPLE_FPS`."""

import itertools
from collections.abc import Callable, Iterator

from av.video import VideoFrame

from upstander_core.media.display_transform import DisplayTransform
from upstander_core.media.shots import SAMPLE_INTERVAL_S, TIMING_TOLERANCE_S, Frame
from upstander_core.media.windows import MAX_REMAINDER_S

_MAX_FRAME_AGE_S = 2.0

# A decoded frame with its presentation time in seconds.
TimedFrame = tuple[float, VideoFrame]


def resample_frames(
    frames: Iterator[TimedFrame],
    transform: DisplayTransform,
    start_s: float,
    on_gap: Callable[[float, float], None],
) -> Iterator[tuple[float, Frame | None]]:
    """Yield each sample time from `start_s` on, without end, with the frame displayed at that time.

    Only sampled frames are converted to RGB. If there is no frame within `_MAX_FRAME_AGE_S` before
    a sample time, yield None for it and call `on_gap(gap_start_s, gap_end_s)`.
    """
    current, upcoming = None, next(frames, None)
    if upcoming and upcoming[0] < start_s + MAX_REMAINDER_S:
        current = upcoming
    sampled_frame = None
    for sample_index in itertools.count():
        sample_time_s = start_s + sample_index * SAMPLE_INTERVAL_S
        while upcoming and upcoming[0] <= sample_time_s + TIMING_TOLERANCE_S:
            current, upcoming = upcoming, next(frames, None)
        if current is None or sample_time_s - current[0] > _MAX_FRAME_AGE_S:
            on_gap(current[0] if current else start_s, sample_time_s + SAMPLE_INTERVAL_S)
            sampled_frame = None
        elif sampled_frame is None or sampled_frame.time_s != current[0]:
            sampled_frame = Frame(current[0], transform(current[1]))
        yield sample_time_s, sampled_frame
