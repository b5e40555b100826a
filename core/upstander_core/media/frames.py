"""Decodes a span into windows of RGB frames at a fixed sample rate, in constant memory."""

import heapq
import itertools
import math
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import cast

import av
from av.video import VideoFrame, VideoStream

from upstander_core.media.arrays import Image
from upstander_core.media.clip import Clip
from upstander_core.media.container import check_pixel_limit
from upstander_core.media.display_transform import MAX_WORKING_PIXELS, DisplayTransform
from upstander_core.media.resampling import TimedFrame, resample_frames
from upstander_core.media.rotation import read_quarter_turns
from upstander_core.media.shots import (
    SAMPLE_INTERVAL_S,
    TIMING_TOLERANCE_S,
    FrameWindow,
    remove_repeated_frames,
    split_at_shot_boundaries,
)
from upstander_core.media.timeline import TimedPacket, open_span
from upstander_core.media.windows import merge_intervals
from upstander_core.schemas.limits import Limits
from upstander_core.schemas.messages import Interval, Span

_CONCATENATION_TOLERANCE_S = 0.25
_REORDER_DEPTH = 4
# In these formats, a packet's timestamp gives its frame's presentation time to within 1 ms.
_EXACT_PTS_FORMATS = ("mov", "matroska")
_PTS_ROUNDING_S = 0.002


class _DecodeGapTracker:
    """Collects the intervals of a span in which frames are missing or corrupt."""

    def __init__(self, span: Span) -> None:
        self._span = span
        self._gaps: list[Interval] = []
        self._corrupt_since_s = math.inf

    def add_gap(self, start_s: float, end_s: float) -> None:
        start_s, end_s = max(start_s, self._span.start_s), min(end_s, self._span.end_s)
        if start_s < end_s:
            self._gaps.append(Interval(start_s, end_s))

    def record_packet(self, timed_packet: TimedPacket) -> None:
        time_s = timed_packet.start_s
        # Where two recordings were concatenated, FFmpeg flags the last packets of the first one as
        # corrupt although they are intact.
        if (
            timed_packet.is_discontinuity
            and time_s - self._corrupt_since_s < _CONCATENATION_TOLERANCE_S
        ):
            self._corrupt_since_s = math.inf
        # Corruption propagates to the following frames until the next keyframe.
        if timed_packet.packet.is_keyframe:
            self._close_corrupt_interval(time_s)
        if timed_packet.packet.is_corrupt:
            self.record_corruption(time_s)

    def record_corruption(self, time_s: float) -> None:
        self._corrupt_since_s = min(self._corrupt_since_s, time_s)

    def collect_gaps(self) -> list[Interval]:
        """Return the merged gaps. Unresolved corruption extends to the end of the span."""
        self._close_corrupt_interval(self._span.end_s)
        return merge_intervals(self._gaps)

    def _close_corrupt_interval(self, time_s: float) -> None:
        self.add_gap(self._corrupt_since_s, time_s)
        self._corrupt_since_s = math.inf


def decode_frame_windows(clip: Clip, span: Span) -> Iterator[FrameWindow | Interval]:
    """Yield the windows of `span`, then each interval in which frames are missing or corrupt."""
    gap_tracker = _DecodeGapTracker(span)
    with open_video_frames(clip, span, gap_tracker) as (video, frames):
        transform, quarter_turns = DisplayTransform(video), read_quarter_turns(video)
        samples = resample_frames(frames, transform, span.start_s, gap_tracker.add_gap)
        for window in split_at_shot_boundaries(samples, span):
            if len(remove_repeated_frames(window.frames)) > 1:
                yield replace(window, downscale=transform.downscale, quarter_turns=quarter_turns)
            else:
                gap_tracker.add_gap(window.interval.start_s, window.interval.end_s)
    yield from gap_tracker.collect_gaps()


@contextmanager
def open_video_frames(
    clip: Clip, span: Span, gap_tracker: _DecodeGapTracker | None = None
) -> Iterator[tuple[VideoStream, Iterator[TimedFrame]]]:
    """Provide the stream of `span` and its frames. Frames between sample times may be omitted."""
    with open_span(clip, span) as (stream, packets):
        video = cast(VideoStream, stream)
        if video.container.format.name.startswith(_EXACT_PTS_FORMATS):
            packets = _skip_unsampled_frames(video, packets, span.start_s)
        frames = _decode_packets(
            video, packets, clip.limits, gap_tracker or _DecodeGapTracker(span)
        )
        yield video, _sort_timestamps(frames, video)


def decode_frames(clip: Clip, span: Span) -> Iterator[tuple[float, Image]]:
    """Yield the time and RGB image of every decodable frame in `span`, without resampling."""
    with open_span(clip, span) as (stream, packets):
        video = cast(VideoStream, stream)
        transform = DisplayTransform(video)
        frames = _decode_packets(video, packets, clip.limits, _DecodeGapTracker(span))
        for time_s, frame in _sort_timestamps(frames, video):
            if time_s >= span.end_s:
                return
            if time_s >= span.start_s:
                yield time_s, transform(frame)


def _skip_unsampled_frames(
    stream: VideoStream, packets: Iterator[TimedPacket], start_s: float
) -> Iterator[TimedPacket]:
    """Make the codec skip non-reference frames that are not displayed at any sample time."""
    for timed_packet in packets:
        until_next_sample_s = (
            start_s + TIMING_TOLERANCE_S - timed_packet.start_s + _PTS_ROUNDING_S
        ) % SAMPLE_INTERVAL_S
        duration_s = timed_packet.end_s - timed_packet.start_s
        is_sampled = until_next_sample_s <= duration_s + 2 * _PTS_ROUNDING_S
        stream.codec_context.skip_frame = "DEFAULT" if is_sampled else "NONREF"
        yield timed_packet


def _decode_packets(
    stream: VideoStream,
    packets: Iterator[TimedPacket],
    limits: Limits,
    gap_tracker: _DecodeGapTracker,
) -> Iterator[VideoFrame]:
    codec = stream.codec_context
    codec.thread_type = "AUTO"
    codec.thread_count = 4 if stream.width * stream.height > 4 * MAX_WORKING_PIXELS else 1
    # The final None flushes the codec.
    for timed_packet in itertools.chain(packets, [None]):
        if timed_packet:
            gap_tracker.record_packet(timed_packet)
        try:
            frames = codec.decode(timed_packet.packet if timed_packet else None)
        except av.FFmpegError:
            frames = []
            if timed_packet:
                gap_tracker.record_corruption(timed_packet.start_s)
        # The frame size can change in mid-stream, regardless of the size in the header.
        check_pixel_limit(codec.width, codec.height, limits)
        yield from frames


def _sort_timestamps(frames: Iterator[VideoFrame], stream: VideoStream) -> Iterator[TimedFrame]:
    """Pair `frames`, in their existing order, with their sorted timestamps.

    The codec outputs frames in presentation order, but in AVI files and raw streams their
    timestamps are out of order.
    """
    pending_frames: deque[VideoFrame] = deque()
    pending_times_s: list[float] = []
    time_s = 0.0
    for frame in frames:
        if frame.pts is not None:
            time_s = float(frame.pts * (stream.time_base or 0))
        pending_frames.append(frame)
        heapq.heappush(pending_times_s, time_s)
        if len(pending_frames) > _REORDER_DEPTH:
            yield heapq.heappop(pending_times_s), pending_frames.popleft()
    yield from zip(sorted(pending_times_s), pending_frames, strict=True)
