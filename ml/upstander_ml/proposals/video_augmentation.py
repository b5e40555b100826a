"""Simulates a distant camera for training, because nearly all labelled fights are close-ups."""

import zlib

import cv2
import numpy as np

from upstander_core.media.shots import Frame

_DOWNSCALE_RANGE = (2.0, 4.0)


def simulate_distance(frames: list[Frame]) -> list[Frame]:
    """Flip and downscale `frames`, and paste them on a static background of the original size.

    The background is the first downscaled frame with symmetric padding.
    """
    rng = np.random.default_rng(zlib.crc32(frames[0].thumbnail.tobytes()))
    height, width = frames[0].rgb.shape[:2]
    downscale = rng.uniform(*_DOWNSCALE_RANGE)
    inset_height, inset_width = max(1, round(height / downscale)), max(1, round(width / downscale))
    top, left = rng.integers([height - inset_height + 1, width - inset_width + 1])
    insets = [
        cv2.resize(frame.rgb, (inset_width, inset_height), interpolation=cv2.INTER_AREA)[:, ::-1]
        for frame in frames
    ]
    padding = [(top, height - inset_height - top), (left, width - inset_width - left), (0, 0)]
    canvases = np.repeat([np.pad(insets[0], padding, "symmetric")], len(insets), axis=0)
    canvases[:, top : top + inset_height, left : left + inset_width] = insets
    return [Frame(frame.time_s, canvas) for frame, canvas in zip(frames, canvases, strict=True)]
