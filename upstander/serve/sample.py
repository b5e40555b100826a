"""Generates a synthetic clip, so that the curl command in the banner works without editing."""

from pathlib import Path

import av
import cv2
import numpy as np

_WIDTH, _HEIGHT, _FRAME_RATE = 320, 240, 15


def write_sample_clip(path: Path) -> None:
    """Write a 2 s video of a ball that moves from left to right."""
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", _FRAME_RATE)
        stream.width, stream.height = _WIDTH, _HEIGHT
        for frame_index in range(2 * _FRAME_RATE):
            frame = np.full((_HEIGHT, _WIDTH, 3), 200, np.uint8)
            cv2.circle(frame, (100 + 3 * frame_index, 170), 20, (40, 90, 200), cv2.FILLED)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())
