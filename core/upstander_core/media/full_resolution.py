"""Decodes frames again at full resolution, for windows whose downscaled frames lack detail.

Keeping the full frames of the first pass instead would take hundreds of megabytes per decoder.
"""

import math
from collections.abc import Iterator
from contextlib import ExitStack

from upstander_core.media.arrays import Image
from upstander_core.media.clip import Clip
from upstander_core.media.display_transform import DisplayTransform
from upstander_core.media.frames import open_video_frames
from upstander_core.media.resampling import TimedFrame
from upstander_core.schemas.errors import MediaError
from upstander_core.schemas.messages import Span

_MAX_PIXELS = 3840 * 2160


class FullResolutionDecoder:
    """Opens the span on first use. It is fastest if frames are requested in time order."""

    def __init__(self, clip: Clip, span: Span) -> None:
        self._clip, self._span = clip, span
        self._exit_stack = ExitStack()
        self._frames: Iterator[TimedFrame] = iter(())
        self._transform: DisplayTransform | None = None
        self._position_s = math.inf

    def decode_image(self, time_s: float) -> Image:
        """Return the RGB image of the frame that the first pass decoded at `time_s`."""
        if self._transform is None or time_s <= self._position_s:
            self.close()
            stream, self._frames = self._exit_stack.enter_context(
                open_video_frames(self._clip, self._span)
            )
            self._transform = DisplayTransform(stream, _MAX_PIXELS)
        for frame_time_s, frame in self._frames:
            if frame_time_s >= time_s:
                self._position_s = frame_time_s
                return self._transform(frame)
        raise MediaError("unreadable_video", f"The frame at {time_s:.2f} s could not be decoded.")

    def close(self) -> None:
        self._exit_stack.close()
