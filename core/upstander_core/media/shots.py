"""Groups sampled frames into windows that never cross a shot boundary.

A shot boundary inside a window would be detected as motion.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from upstander_core.media.arrays import FloatArray, Image
from upstander_core.media.windows import MAX_REMAINDER_S, WINDOW_S, split_into_windows
from upstander_core.schemas.messages import Interval, Span

SAMPLE_FPS = 8
SAMPLE_INTERVAL_S = 1 / SAMPLE_FPS
TIMING_TOLERANCE_S = 0.02

# A shot boundary is an isolated peak in the mean frame difference (in grey levels): it exceeds
# every other difference within 1 s by the given ratio. A fight, a pan or a low frame rate causes
# repeated large differences instead.
_MIN_BOUNDARY_DIFFERENCE = 10.0
_MIN_BOUNDARY_PEAK_RATIO = 1.8
_BOUNDARY_RADIUS_S = 1.0 + TIMING_TOLERANCE_S
# Between frames that are further apart, ordinary motion can differ as much as a shot boundary.
_MAX_BOUNDARY_FRAME_INTERVAL_S = 0.75


@dataclass(frozen=True)
class Frame:
    """A frame and its presentation time. `rgb` is uint8, of shape (height, width, 3)."""

    time_s: float
    rgb: Image

    @cached_property
    def thumbnail(self) -> Image:
        """A greyscale copy of shape (32, 32)."""
        grey = cv2.cvtColor(cv2.resize(self.rgb, (128, 128)), cv2.COLOR_RGB2GRAY)
        return cv2.resize(grey, (32, 32), interpolation=cv2.INTER_AREA)


@dataclass(frozen=True, slots=True)
class FrameWindow:
    """The frames of one window at `SAMPLE_FPS`. They repeat if the source frame rate is lower.

    `downscale` is the width of the source divided by the width of `frames`. `quarter_turns` is the
    clockwise rotation that `frames` still need before they are scored.
    """

    interval: Interval
    frames: list[Frame]
    downscale: float = 1.0
    quarter_turns: int = 0


def sample_frames_uniformly(frames: list[Frame], count: int) -> list[Image]:
    """Return the images of `count` evenly spaced frames, including the first and the last."""
    indices = np.linspace(0, len(frames) - 1, count).round().astype(int)
    return [frames[index].rgb for index in indices]


def average_thumbnails(frames: list[Frame]) -> FloatArray:
    """Return the mean thumbnail, which has little noise, as float32 of shape (32, 32)."""
    return np.asarray(np.mean([frame.thumbnail for frame in frames], axis=0), np.float32)


def remove_repeated_frames(frames: Iterable[Frame]) -> list[Frame]:
    """Keep one frame per presentation time."""
    return list({frame.time_s: frame for frame in frames}.values())


@dataclass(frozen=True, slots=True)
class _Sample:
    """`difference` is the mean absolute difference from the previous sample, in grey levels."""

    time_s: float
    frame: Frame | None
    difference: float


def _measure_difference(previous: Frame | None, frame: Frame | None) -> float:
    if not (previous and frame) or frame.time_s - previous.time_s > _MAX_BOUNDARY_FRAME_INTERVAL_S:
        return 0.0
    return float(cv2.absdiff(previous.thumbnail, frame.thumbnail).mean())


class _FrameBuffer:
    """A ring buffer of the samples around the current window, filled from `source` on demand."""

    def __init__(self, source: Iterator[tuple[float, Frame | None]], end_s: float) -> None:
        self._source, self._end_s = source, end_s
        self._samples: deque[_Sample] = deque(maxlen=6 * SAMPLE_FPS)

    def read_frames(self, window: Interval) -> list[Frame]:
        samples = self._read_samples(window.start_s, window.end_s)
        return [sample.frame for sample in samples if sample.frame]

    def find_shot_boundary(self, start_s: float, end_s: float) -> float | None:
        """Return the time of the first shot boundary in the interval, if there is one."""
        samples = self._read_samples(start_s, end_s)
        return next((sample.time_s for sample in samples if self._is_shot_boundary(sample)), None)

    def _is_shot_boundary(self, sample: _Sample) -> bool:
        if sample.difference < _MIN_BOUNDARY_DIFFERENCE:
            return False
        neighbors = self._read_samples(
            sample.time_s - _BOUNDARY_RADIUS_S,
            sample.time_s + _BOUNDARY_RADIUS_S + SAMPLE_INTERVAL_S,
        )
        return all(
            sample.difference > _MIN_BOUNDARY_PEAK_RATIO * neighbor.difference
            for neighbor in neighbors
            if neighbor is not sample
        )

    def _read_samples(self, start_s: float, end_s: float) -> list[_Sample]:
        start_s, end_s = start_s - TIMING_TOLERANCE_S, min(end_s, self._end_s) - TIMING_TOLERANCE_S
        while not self._samples or self._samples[-1].time_s + SAMPLE_INTERVAL_S < end_s:
            time_s, frame = next(self._source)
            previous = self._samples[-1].frame if self._samples else None
            self._samples.append(_Sample(time_s, frame, _measure_difference(previous, frame)))
        return [sample for sample in self._samples if start_s <= sample.time_s < end_s]


def split_at_shot_boundaries(
    source: Iterator[tuple[float, Frame | None]], span: Span
) -> Iterator[FrameWindow]:
    """Split each shot into windows as if it were a separate clip.

    `source` is the output of `resample_frames`. The last window may end after `span.end_s`.
    """
    frame_buffer = _FrameBuffer(source, span.stream_end_s)
    shot_start_s = start_s = span.start_s
    while start_s < span.end_s:
        boundary_s = frame_buffer.find_shot_boundary(
            start_s + SAMPLE_INTERVAL_S, start_s + WINDOW_S + MAX_REMAINDER_S + SAMPLE_INTERVAL_S
        )
        shot_end_s = boundary_s or span.stream_end_s
        if shot_end_s - start_s > WINDOW_S + MAX_REMAINDER_S:
            window = Interval(start_s, start_s + WINDOW_S)
        else:
            window = split_into_windows(shot_start_s, shot_end_s)[-1]
            shot_start_s = shot_end_s
        start_s = window.end_s
        # A fragment next to a shot boundary can be too short to classify.
        if window.end_s - window.start_s >= MAX_REMAINDER_S - TIMING_TOLERANCE_S:
            yield FrameWindow(window, frame_buffer.read_frames(window))
