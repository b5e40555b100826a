"""Section 4.1.2: pyramidal Lucas-Kanade optical flow (equation 3) at corners in the foreground."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from upstander_core.media.arrays import FloatArray, Image

PAPER_FLOW_FEATURES = ("flow_max", "flow_tenth", "flow_mean")
# These are not in the paper. Speed alone cannot distinguish a fight from a walker near the camera.
ADDED_FLOW_FEATURES = (
    "flow_disorder",
    "flow_spread",
    "flow_residual",
    "flow_lost",
    "flow_jerk",
    "flow_relative_jerk",
)
_MAX_CORNER_COUNT = 40
# Added to the divisor of the relative jerk, which would otherwise be large for very slow motion.
_SPEED_OFFSET = 0.02


@dataclass(frozen=True, slots=True)
class _Tracks:
    """One row per corner. The unit of `velocities` (corners, 2) is sqrt(frame area) per second."""

    velocities: FloatArray
    residuals: NDArray[Any]
    is_tracked: NDArray[np.bool]


def measure_flow(times_s: list[float], grey_frames: list[Image], masks: list[Image]) -> FloatArray:
    """Return PAPER_FLOW_FEATURES and ADDED_FLOW_FEATURES, averaged over the frames of a window."""

    def track_corners(corners: NDArray[Any], source_index: int, target_index: int) -> _Tracks:
        source, target = grey_frames[source_index], grey_frames[target_index]
        positions, status, residuals = cv2.calcOpticalFlowPyrLK(
            source, target, corners, corners.copy(), winSize=(9, 9), maxLevel=2
        )
        displacements = (positions - corners)[:, 0] / math.sqrt(source.size)
        velocities = displacements / (times_s[target_index] - times_s[source_index])
        return _Tracks(velocities, residuals[:, 0], status[:, 0] == 1)

    frame_count = len(grey_frames)
    statistics = np.zeros((frame_count - 1, len(PAPER_FLOW_FEATURES + ADDED_FLOW_FEATURES)))
    for index in range(1, frame_count):
        corners = cv2.goodFeaturesToTrack(
            grey_frames[index], _MAX_CORNER_COUNT, 0.01, 3, mask=masks[index]
        )
        if corners is None:
            continue
        backward = track_corners(corners, index, index - 1)
        if backward.is_tracked.any():
            is_last = index == frame_count - 1
            forward = backward if is_last else track_corners(corners, index, index + 1)
            statistics[index - 1] = _compute_flow_statistics(backward, forward)
    return np.asarray(statistics.mean(0))


def _compute_flow_statistics(backward: _Tracks, forward: _Tracks) -> list[float]:
    """Return one frame's features, from its corners' tracks to the previous and the next frame."""
    velocities = backward.velocities[backward.is_tracked]
    speeds = np.sort(np.hypot(*velocities.T))[::-1]
    is_tracked_twice = backward.is_tracked & forward.is_tracked
    velocity_changes = np.hypot(*(forward.velocities - backward.velocities)[is_tracked_twice].T)
    jerk = velocity_changes.mean() if len(velocity_changes) else 0.0
    return [
        speeds[0],
        speeds[:10][-1],
        speeds.mean(),
        1 - np.hypot(*velocities.mean(0)) / (speeds.mean() + 1e-6),
        np.median(np.hypot(*(velocities - np.median(velocities, axis=0)).T)),
        backward.residuals[backward.is_tracked].mean() / 10,
        1 - backward.is_tracked.mean(),
        jerk,
        jerk / (speeds.mean() + _SPEED_OFFSET),
    ]
