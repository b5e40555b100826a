import cv2
import numpy as np
import pytest

from tests.support.clips import draw_background, tile_scenes
from upstander_ml.proposals.mosaic import find_tiles


def draw_mosaic(grid_size, black_tile_count=0):
    tile = draw_background((1280 // grid_size, 720 // grid_size))
    scenes = [lambda _: tile] * (grid_size**2 - black_tile_count)
    return tile_scenes(scenes + [lambda _: 0 * tile] * black_tile_count)(0)


@pytest.mark.parametrize(("grid_size", "black_tile_count"), [(2, 0), (3, 0), (3, 2), (4, 0)])
def test_grid_is_split_into_tiles(grid_size, black_tile_count):
    assert len(find_tiles(draw_mosaic(grid_size, black_tile_count))) == grid_size**2


@pytest.mark.parametrize(
    "rgb",
    [
        draw_background((1280, 720)),
        np.pad(draw_background((426, 720)), ((0, 0), (427, 427), (0, 0))),
        np.pad(draw_background((640, 360)), ((180, 180), (320, 320), (0, 0))),
        np.random.default_rng(0).integers(0, 256, (720, 1280, 3), np.uint8),
        cv2.resize(draw_mosaic(2), (640, 360)),
    ],
    ids=["single view", "pillarbox", "windowbox", "noise", "small mosaic"],
)
def test_other_frames_are_not_split(rgb):
    assert find_tiles(rgb) == []
