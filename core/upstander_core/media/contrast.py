"""Stretches the contrast of a dark or foggy window, in which motion would otherwise be missed."""

import cv2
import numpy as np

from upstander_core.media.shots import Frame

# The range, noise and midpoint are in grey levels (0 to 255).
_TARGET_RANGE = 100
_MAX_NOISE = 10
_TARGET_MIDPOINT = 80
_MAX_GAIN = 4.0


def normalize_contrast(frames: list[Frame]) -> list[Frame]:
    """Apply one tone curve to all `frames`, so that the correction is not detected as motion."""
    thumbnails = np.array([frame.thumbnail for frame in frames])
    min_level, max_level = float(thumbnails.min()), float(thumbnails.max())
    level_range = max_level - min_level
    if level_range >= _TARGET_RANGE:
        return frames
    sampled_pixels = np.array([frame.rgb[::16, ::16] for frame in frames], np.int16)
    noise = float(np.median(np.abs(np.diff(sampled_pixels, axis=0))))
    # The gain also amplifies noise, which above `_MAX_NOISE` resembles a moving crowd.
    gain_limits = _TARGET_RANGE / max(level_range, 1), _MAX_NOISE / max(noise, 1), _MAX_GAIN
    gain = max(1.0, min(gain_limits))
    midpoint = (min_level + max_level) / 2
    output_midpoint = max(midpoint, min(midpoint * gain, _TARGET_MIDPOINT))
    curve = (np.arange(256) - midpoint) * gain + output_midpoint
    lookup_table = curve.round().clip(0, 255).astype(np.uint8)
    return [Frame(frame.time_s, cv2.LUT(frame.rgb, lookup_table)) for frame in frames]
