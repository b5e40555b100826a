"""Computes optical flow statistics of a moving region.

They describe speed, acceleration and directional disorder, which are all high in a fight.
"""

import itertools
import math

import numpy as np

from upstander_core.media.arrays import FloatArray
from upstander_ml.proposals.motion.rectangles import Rectangle
from upstander_ml.proposals.motion.regions import Motion, MotionStep

FLOW_STATISTIC_COUNT = 13
_DIRECTION_BIN_COUNT = 8
_PIXEL_STRIDE = 2


def compute_flow_statistics(motion: Motion, region: Rectangle) -> FloatArray:
    """Return an array of shape (FLOW_STATISTIC_COUNT,).

    Speeds are per second, so they are independent of the frame rate. They exclude camera motion.
    """
    rows, columns = region.slices
    slices = np.s_[
        rows.start : rows.stop : _PIXEL_STRIDE, columns.start : columns.stop : _PIXEL_STRIDE
    ]
    masks = [step.foreground.mask[slices].astype(bool) for step in motion.steps]
    fields = [_compute_velocity_field(step, slices) for step in motion.steps]
    step_velocities = [field[mask] for field, mask in zip(fields, masks, strict=True) if mask.any()]
    if not step_velocities:
        step_velocities = [field.ravel() for field in fields]
    velocities = np.concatenate(step_velocities)
    speeds = np.abs(velocities) + 1e-3
    step_speeds = np.array([np.abs(step).mean() for step in step_velocities]) + 1e-3
    velocity_changes = [
        np.abs(next_field - field)[mask | next_mask].mean()
        for (field, mask), (next_field, next_mask) in itertools.pairwise(
            zip(fields, masks, strict=True)
        )
        if (mask | next_mask).any()
    ] or [0.0]
    mean_velocity_change = np.mean(velocity_changes)

    frame_size = math.sqrt(math.prod(motion.map_shape))
    region_size = math.sqrt(region.width * region.height)
    speed_p50, speed_p90, speed_p99 = np.percentile(speeds, [50, 90, 99])
    return np.array(
        [
            math.log(speed_p50 / frame_size + 0.01),
            math.log(speed_p90 / frame_size + 0.01),
            math.log(speed_p99 / frame_size + 0.01),
            math.log(speed_p90 / region_size + 0.01),
            math.log(mean_velocity_change / frame_size + 0.01),
            math.log(mean_velocity_change / region_size + 0.01),
            math.log(mean_velocity_change / step_speeds.mean() + 0.01),
            step_speeds.std() / step_speeds.mean(),
            abs(velocities.mean()) / speeds.mean(),
            np.mean([abs(step.mean()) for step in step_velocities] / step_speeds),
            _compute_direction_entropy(velocities, speeds),
            np.abs(velocities.imag).mean() / speeds.mean(),
            np.mean(masks),
        ],
        np.float32,
    )


def _compute_velocity_field(step: MotionStep, slices: tuple[slice, slice]) -> FloatArray:
    """Return velocities in pixels per second, as complex numbers x + iy."""
    flow = step.foreground.flow[slices] / step.duration_s
    return np.asarray(flow[..., 0] + 1j * flow[..., 1])


def _compute_direction_entropy(velocities: FloatArray, speeds: FloatArray) -> float:
    """Return the entropy of the speed-weighted histogram of directions."""
    turns = np.angle(velocities) / (2 * np.pi)
    bin_indices = np.round(turns * _DIRECTION_BIN_COUNT).astype(int) % _DIRECTION_BIN_COUNT
    fractions = np.bincount(bin_indices, speeds, _DIRECTION_BIN_COUNT) / speeds.sum()
    return float(-(fractions * np.log(fractions + 1e-9)).sum())
