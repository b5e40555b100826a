"""Crops the X-CLIP input views from each moving region. It runs in the decoder process.

A view is a sequence of `FRAMES_PER_VIEW` square crops at the same position.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from upstander_core.media.arrays import FloatArray, Image
from upstander_core.media.clip import Clip
from upstander_core.media.shots import Frame, sample_frames_uniformly
from upstander_core.schemas.messages import Interval, Span
from upstander_ml.encoders.xclip.shapes import FRAMES_PER_VIEW, VIEW_SIZE
from upstander_ml.proposals.flow_statistics import compute_flow_statistics
from upstander_ml.proposals.motion.rectangles import Rectangle
from upstander_ml.proposals.motion.regions import Motion, find_motion
from upstander_ml.proposals.observations import Observation, Proposal
from upstander_ml.proposals.video_augmentation import simulate_distance
from upstander_ml.proposals.video_windows import read_video_observations

# These are fractions of the shorter side of the frame's content area.
_LARGE_REGION_FRACTION = 0.6
_MIN_CROP_FRACTION = 0.25
_WIDE_VIEW_FRACTION = 0.7

# The size of a crop relative to a small region, and of a zoomed view relative to a wide one.
_CROP_MARGIN_FACTOR = 1.2
_ZOOM_FACTOR = 0.6


@dataclass(frozen=True, slots=True)
class Region:
    """The encoder's inputs for one moving region.

    views: uint8 RGB, of shape (1 or 2, FRAMES_PER_VIEW, VIEW_SIZE, VIEW_SIZE, 3).
    flow: optical flow statistics, of shape (FLOW_STATISTIC_COUNT,).
    """

    views: Image
    flow: FloatArray


def read_views(clip: Clip, span: Span) -> Iterator[Observation[Region] | Interval]:
    return read_video_observations(clip, span, _find_proposals)


def read_augmented_views(clip: Clip, span: Span) -> Iterator[Observation[Region] | Interval]:
    return read_video_observations(
        clip, span, lambda frames: _find_proposals(simulate_distance(frames))
    )


def _find_proposals(frames: list[Frame]) -> tuple[Proposal[Region], ...]:
    motion = find_motion(frames)
    if motion is None:
        return ()
    return tuple(
        Proposal(
            Region(_crop_views(frames, motion, region), compute_flow_statistics(motion, region)),
            motion.get_box(region),
        )
        for region in motion.regions
    )


def _compute_crop_size(region: Rectangle, max_size: int) -> float:
    """Return the side of a close crop for a small region, and `max_size` for a large region."""
    region_size = max(region.width, region.height)
    if region_size >= _LARGE_REGION_FRACTION * max_size:
        return max_size
    return max(_CROP_MARGIN_FACTOR * region_size, _MIN_CROP_FRACTION * max_size)


def _crop_views(frames: list[Frame], motion: Motion, region: Rectangle) -> Image:
    """Crop one view of `region`. Add a zoomed view if it is wide and the region is the strongest.

    The wide view gives context, and the zoomed view gives detail. They use alternate frames.
    """
    max_size = motion.content_area.shorter_side
    size = _compute_crop_size(region, max_size)
    is_wide = size > _WIDE_VIEW_FRACTION * max_size
    view_sizes = [size, _ZOOM_FACTOR * size] if is_wide and region == motion.regions[0] else [size]
    images = sample_frames_uniformly(frames, 2 * FRAMES_PER_VIEW)
    return np.array(
        [
            [_crop_square(rgb, motion, region, view_size) for rgb in images[view_index::2]]
            for view_index, view_size in enumerate(view_sizes)
        ]
    )


def _crop_square(rgb: Image, motion: Motion, region: Rectangle, size: float) -> Image:
    """Crop a square centred on `region`, clamped to the content area, and resize it to `VIEW_SIZE`.

    `region` and `size` are in pixels of the motion map, not of `rgb`.
    """
    (x, y), content_area = region.centre, motion.content_area
    left = np.clip(x - size / 2, content_area.left, content_area.right - size)
    top = np.clip(y - size / 2, content_area.top, content_area.bottom - size)
    scale_y, scale_x = np.divide(rgb.shape[:2], motion.map_shape)
    square = rgb[
        int(top * scale_y) : int(np.ceil((top + size) * scale_y)),
        int(left * scale_x) : int(np.ceil((left + size) * scale_x)),
    ]
    interpolation = cv2.INTER_AREA if size * scale_y > 1.5 * VIEW_SIZE else cv2.INTER_LINEAR
    return cv2.resize(square, (VIEW_SIZE, VIEW_SIZE), interpolation=interpolation)
