"""Converts decoded frames to RGB images as a video player would display them."""

import math

import cv2
import numpy as np
from av.video import VideoFrame, VideoStream
from av.video.reformatter import VideoReformatter

from upstander_core.media.arrays import Image

MAX_WORKING_PIXELS = 1280 * 720


class DisplayTransform:
    """Applies the pixel aspect ratio, deinterlacing and rotation, and limits the resolution.

    The first frame determines the output size, `downscale` and rotation of all later frames.
    """

    def __init__(self, stream: VideoStream, max_pixels: int = MAX_WORKING_PIXELS) -> None:
        self.downscale = 1.0
        self._max_pixels = max_pixels
        self._pixel_aspect_ratio = float(stream.sample_aspect_ratio or 1)
        self._reformatter = VideoReformatter()
        self._output_size: tuple[int, int] | None = None
        self._quarter_turns = 0

    def __call__(self, frame: VideoFrame) -> Image:
        """Return an RGB image of shape (height, width, 3)."""
        if self._output_size is None:
            width, height = frame.width * self._pixel_aspect_ratio, frame.height
            scale = min(1.0, math.sqrt(self._max_pixels / (width * height)))
            self.downscale = 1 / scale
            self._output_size = max(2, round(width * scale)), max(2, round(height * scale))
            self._quarter_turns = round(frame.rotation / 90)
        rgb: Image = self._reformatter.reformat(
            frame, *self._output_size, format="rgb24", interpolation="AREA", threads=1
        ).to_ndarray()
        if frame.interlaced_frame:
            rgb = cv2.resize(rgb[::2], self._output_size)
        return np.ascontiguousarray(np.rot90(rgb, self._quarter_turns), dtype=np.uint8)
