"""Recognises a recorder's export of several cameras, as a square grid of equal tiles."""

import itertools

import cv2
import numpy as np

from upstander_core.media.arrays import Image
from upstander_ml.proposals.areas import Area

# A grid also contains the seams of every grid whose size divides its own, so the largest is first.
_GRID_SIZES = (4, 3, 2)
# In a smaller frame, the tiles have too little detail to be analysed separately.
_MIN_FRAME_PIXELS = 960 * 540
# These distances from a seam are in pixels. A recorder may draw a line along the seam.
_SEAM_RADIUS, _NEIGHBORHOOD_RADIUS = 2, 10
# Across a seam, the median step in grey levels is larger than beside it by this ratio and offset.
_MIN_STEP_RATIO, _MIN_STEP_OFFSET = 2.0, 4.0
# Two unused tiles of a grid are both black, and so have no seam between them.
_MIN_SEAM_FRACTION = 0.7


def find_tiles(rgb: Image) -> list[Area]:
    """Return the tiles of the mosaic `rgb`, or an empty list if it shows a single view."""
    if rgb.shape[0] * rgb.shape[1] < _MIN_FRAME_PIXELS:
        return []
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    for grid_size in _GRID_SIZES:
        if _has_vertical_seams(grey, grid_size) and _has_vertical_seams(grey.T, grid_size):
            edges = list(itertools.pairwise(np.linspace(0, 1, grid_size + 1).tolist()))
            return [
                Area(left, top, right, bottom) for top, bottom in edges for left, right in edges
            ]
    return []


def _has_vertical_seams(grey: Image, grid_size: int) -> bool:
    width = grey.shape[1]
    if width < 4 * _NEIGHBORHOOD_RADIUS * grid_size:
        return False
    seam_columns = [round(index * width / grid_size) for index in range(1, grid_size)]
    seams = [
        _is_seam(tile_row[:, column - _NEIGHBORHOOD_RADIUS : column + _NEIGHBORHOOD_RADIUS + 1])
        for tile_row in np.array_split(grey, grid_size)
        for column in seam_columns
    ]
    return bool(np.mean(seams) >= _MIN_SEAM_FRACTION)


def _is_seam(strip: Image) -> bool:
    """Test whether most rows of `strip` have a step at its central column, and not elsewhere."""
    levels = strip.astype(np.int16)
    # A difference over two pixels contains the whole step even after downscaling.
    steps = np.median(np.abs(levels[:, 2:] - levels[:, :-2]), axis=0)
    centre = len(steps) // 2
    seam_step = steps[centre - _SEAM_RADIUS : centre + _SEAM_RADIUS + 1].max()
    return bool(seam_step > _MIN_STEP_RATIO * np.median(steps) + _MIN_STEP_OFFSET)
