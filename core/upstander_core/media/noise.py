"""Measures the sensor noise of a dark window."""

import math

import numpy as np

from upstander_core.media.shots import Frame, average_thumbnails, remove_repeated_frames

# From this relative noise on, a window must be denoised before its contrast is amplified.
MIN_DENOISED_NOISE = 0.08
# Noise is measured only up to this grey level. In a brighter scene it does little harm, and the
# texture of a moving crowd would be mistaken for it.
_MAX_DARK_SCENE_LEVEL = 80
# The range excludes lamps and timestamp overlays.
_RANGE_PERCENTILES = (3, 97)
_GRID_STRIDE = 8
# A codec correlates the noise of pixels that are closer than this.
_NEIGHBOR_DISTANCE = 2
# The median absolute value of a sum of four independent standard normal variables.
_MEDIAN_PER_STD = 0.6745 * math.sqrt(4)


def measure_level_range(frames: list[Frame]) -> tuple[float, float]:
    """Return the darkest and brightest grey level of the scene, without noise and outliers."""
    min_level, max_level = np.percentile(average_thumbnails(frames), _RANGE_PERCENTILES)
    return float(min_level), float(max_level)


def measure_relative_noise(frames: list[Frame]) -> float:
    """Return the noise's standard deviation divided by the level range, or 0 for a bright scene."""
    min_level, max_level = measure_level_range(frames)
    if max_level > _MAX_DARK_SCENE_LEVEL:
        return 0.0
    return _measure_noise_std(remove_repeated_frames(frames)) / max(max_level - min_level, 1)


def _measure_noise_std(frames: list[Frame]) -> float:
    """Differentiate in space and in time, which cancels flicker, texture and most motion."""
    gradients = np.array(
        [
            np.subtract(
                frame.rgb[::_GRID_STRIDE, _NEIGHBOR_DISTANCE::_GRID_STRIDE, 1],
                frame.rgb[::_GRID_STRIDE, :-_NEIGHBOR_DISTANCE:_GRID_STRIDE, 1],
                dtype=np.int16,
            )
            for frame in frames
        ]
    )
    # A repeated frame has the same noise as its predecessor.
    changes = [change for change in np.abs(np.diff(gradients, axis=0)) if change.any()]
    return float(np.median(changes)) / _MEDIAN_PER_STD if changes else 0.0
