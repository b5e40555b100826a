"""Finds the regions of a window that contain the strongest sustained motion."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from upstander_core.media.arrays import FloatArray, Image
from upstander_core.media.shots import Frame, remove_repeated_frames
from upstander_ml.proposals.motion.foreground import Foreground, ForegroundFinder
from upstander_ml.proposals.motion.rectangles import (
    Rectangle,
    find_bounding_rectangles,
    merge_rectangles,
)

_MAP_PIXELS = 320 * 180
_MIN_MAP_SIDE = 32
_MAX_BLACK_LEVEL = 24

_MIN_MOVING_STEP_FRACTION = 0.25
_MAX_FRAME_REPEAT_S = 1.1
_MIN_MOTION_DURATION_S = 0.8
_MAX_TIMESTAMP_OVERLAY_AREA = 0.015  # A fraction of the frame's area.

_MAX_REGION_COUNT = 3
_MIN_RELATIVE_STRENGTH = 0.1  # A fraction of the first region's strength.
_SUPPRESSION_MARGIN = 0.06  # A fraction of the content area's shorter side.
_VERTICAL_TOLERANCE = 0.03  # A fraction of the frame's height.
# A candidate this close to a suppressed area is the edge of the same motion.
_ADJACENCY_PIXELS = 3


@dataclass(frozen=True, slots=True)
class MotionStep:
    """The motion between two frames that are `duration_s` apart."""

    foreground: Foreground
    duration_s: float


@dataclass(frozen=True, slots=True)
class Motion:
    """The motion in one window, on a map of about 320 x 180 pixels with the frame's aspect ratio.

    regions: the moving regions, strongest first.
    content_area: the frame without letterbox or pillarbox bars.
    """

    steps: list[MotionStep]
    regions: list[Rectangle]
    content_area: Rectangle

    @property
    def map_shape(self) -> tuple[int, ...]:
        return self.steps[0].foreground.mask.shape

    def get_box(self, region: Rectangle) -> tuple[float, ...]:
        return region.to_fractions(self.map_shape)


def find_motion(frames: list[Frame]) -> Motion | None:
    """Find the moving regions in one window's `frames`. Return None if the scene is static."""
    maps_by_time = {
        frame.time_s: build_grey_map(frame.rgb, _MAP_PIXELS)
        for frame in remove_repeated_frames(frames)
    }
    steps = list(_find_motion_steps(maps_by_time))
    if not steps:
        return None
    content_area = _find_content_area(list(maps_by_time.values()))
    regions = _select_regions(steps, len(maps_by_time) - 1, content_area.shorter_side)
    return Motion(steps, regions, content_area) if regions else None


def _find_motion_steps(maps_by_time: dict[float, Image]) -> Iterator[MotionStep]:
    finder = ForegroundFinder()
    (previous_s, previous), *later_maps = maps_by_time.items()
    for current_s, current in later_maps:
        if foreground := finder.find_foreground(previous, current):
            yield MotionStep(foreground, current_s - previous_s)
        # Low-frame-rate video that was re-encoded at a higher rate repeats each frame. Keep the
        # first copy as the reference, so that the step's duration is the true frame interval.
        if foreground or current_s - previous_s > _MAX_FRAME_REPEAT_S:
            previous_s, previous = current_s, current


def _select_regions(
    steps: list[MotionStep], frame_pair_count: int, content_side: int
) -> list[Rectangle]:
    """Select regions from a heatmap of speed by greedy non-maximum suppression.

    Several regions are selected because a fight is not always the strongest motion in the frame.
    """
    heatmap = np.zeros(steps[0].foreground.mask.shape, np.float32)
    for step in steps:
        # The offset gives weight to changed pixels that the optical flow failed to track.
        speed = cv2.magnitude(*cv2.split(step.foreground.flow)) + 0.5
        cv2.accumulate(speed, heatmap, step.foreground.mask)
    margin = round(_SUPPRESSION_MARGIN * content_side)
    regions: list[Rectangle] = []
    min_strength = 0.0
    for _ in range(2 * _MAX_REGION_COUNT):
        if len(regions) == _MAX_REGION_COUNT or heatmap.sum() <= min_strength:
            break
        candidate = _find_strongest_region(heatmap)
        strength = float(heatmap[candidate.slices].sum())
        is_separate = not any(
            candidate.collides_with(region.expand_by(margin + _ADJACENCY_PIXELS), 0)
            for region in regions
        )
        if (
            is_separate
            and strength >= min_strength
            and _has_sustained_motion(candidate, steps, frame_pair_count)
        ):
            min_strength = min_strength or _MIN_RELATIVE_STRENGTH * strength
            regions.append(candidate)
        heatmap[candidate.expand_by(margin).slices] = 0
    return regions


def _has_sustained_motion(
    region: Rectangle, steps: list[MotionStep], frame_pair_count: int
) -> bool:
    """Reject noise, timestamp overlays and lighting changes, which affect only one or two steps."""
    masks = [step.foreground.mask for step in steps]
    areas = np.array([np.count_nonzero(mask[region.slices]) / mask.size for mask in masks])
    moving_step_count = np.count_nonzero(areas)
    if moving_step_count >= _MIN_MOVING_STEP_FRACTION * frame_pair_count:
        return True
    # At 1 or 2 fps, people also move in few steps, but in more steps or over a larger area than a
    # timestamp overlay.
    duration_s = sum(step.duration_s for step, area in zip(steps, areas, strict=True) if area)
    return bool(
        duration_s > _MIN_MOTION_DURATION_S
        and (moving_step_count > 2 or areas.max() > _MAX_TIMESTAMP_OVERLAY_AREA)
    )


def build_grey_map(rgb: Image, pixel_count: int) -> Image:
    """Convert `rgb` to a smoothed greyscale image of about `pixel_count` pixels."""
    height, width = rgb.shape[:2]
    scale = math.sqrt(pixel_count / (height * width))
    size = [max(_MIN_MAP_SIDE, round(side * scale)) for side in (width, height)]
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    # Repeated halving is much faster than area interpolation by an arbitrary factor.
    while grey.shape[1] >= 2 * size[0] and grey.shape[0] >= 2 * size[1]:
        grey = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(cv2.resize(grey, size), (3, 3), 0)


def _find_strongest_region(heatmap: FloatArray) -> Rectangle:
    smoothed = cv2.blur(heatmap, (9, 9))
    peak_mask = (smoothed > 0.3 * smoothed.max()).astype(np.uint8)
    rectangles = merge_rectangles(
        find_bounding_rectangles(peak_mask), _VERTICAL_TOLERANCE * heatmap.shape[0]
    )
    return max(rectangles, key=lambda rectangle: float(heatmap[rectangle.slices].sum()))


def _find_content_area(grey_maps: list[Image]) -> Rectangle:
    """Exclude black bars. Unlike a dark corner, they are symmetric and black in every frame."""
    content_mask = (np.max(grey_maps, axis=0) > _MAX_BLACK_LEVEL).astype(np.uint8)
    height, width = content_mask.shape
    left, top, content_width, content_height = cv2.boundingRect(content_mask)
    bar_width = min(left, width - left - content_width, width * 3 // 8)
    bar_height = min(top, height - top - content_height, height * 3 // 8)
    return Rectangle(bar_width, bar_height, width - bar_width, height - bar_height)
