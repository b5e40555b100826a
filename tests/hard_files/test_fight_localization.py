"""Checks that a fight is localised in space and time.

The shipped head was trained on these clips, so these tests do not measure its accuracy.
"""

import numpy as np
import pytest

from tests.support.clips import load_scene, make_static_scene, write_clip
from tests.support.footage import CLEAR_FIGHT_CLIP, NONVIOLENT_CLIP, requires_footage

pytestmark = requires_footage
SIZE = (480, 360)


@pytest.fixture(scope="module")
def scenes():
    """The fight, non-violent and static scenes."""
    return (
        load_scene(CLEAR_FIGHT_CLIP, SIZE)[0],
        load_scene(NONVIOLENT_CLIP, SIZE)[0],
        make_static_scene(SIZE),
    )


def get_peak_box_center(analysis):
    peak_window = max(analysis.evidence.video.windows, key=lambda window: window.probability)
    left, top, right, bottom = peak_window.box
    return (left + right) / 2, (top + bottom) / 2


# Each character of a layout is one tile: F fight, N non-violent, . static, # black.
@pytest.mark.parametrize(
    ("layout", "expected_center"),
    [
        (["F..."], (1 / 8, 0.5)),
        (["...F"], (7 / 8, 0.5)),
        (["F.", ".N"], (0.25, 0.25)),
        (["N.", "NF"], (0.75, 0.75)),
        ([".", ".", "F"], (0.5, 5 / 6)),
        (["#F#"], (0.5, 0.5)),
    ],
    ids=[
        "left edge",
        "right edge",
        "quadrant",
        "several moving quadrants",
        "portrait",
        "black bars",
    ],
)
def test_box_locates_the_fight_in_the_frame(tmp_path, analyzer, scenes, layout, expected_center):
    tiles = dict(zip("FN.#", [*scenes, lambda _: np.zeros((360, 480, 3), np.uint8)], strict=True))

    def draw_frame(time_s):
        return np.vstack([np.hstack([tiles[tile](time_s) for tile in row]) for row in layout])

    analysis = analyzer.analyze(write_clip(tmp_path / "clip.mp4", draw_frame, fps=25))
    assert analysis.violent
    assert get_peak_box_center(analysis) == pytest.approx(expected_center, abs=0.15)


@pytest.mark.parametrize("is_spliced", [False, True], ids=["same scene", "spliced in"])
@pytest.mark.parametrize(
    ("start_s", "end_s", "duration_s"),
    [(8.3, 9.3, 9.3), (3, 5, 8), (29, 31, 36)],
    ids=["last second", "across windows", "across spans"],
)
def test_segment_locates_the_fight_in_time(
    tmp_path, analyzer, scenes, is_spliced, start_s, end_s, duration_s
):
    draw_fight, draw_nonviolent, _ = scenes

    def draw_frame(time_s):
        if is_spliced and not start_s <= time_s < end_s:
            return draw_nonviolent(abs((time_s + 2) % 4 - 2))
        return draw_fight(np.clip(time_s, start_s, end_s) - start_s)

    path = write_clip(
        tmp_path / "clip.mp4",
        draw_frame,
        duration_s,
        fps=25,
        encoder_options={"preset": "veryfast"},
    )
    (segment,) = analyzer.analyze(path).segments
    tolerance_s = 0.2 if is_spliced else 2.5
    assert (segment.start_s, segment.end_s) == pytest.approx((start_s, end_s), abs=tolerance_s)
    assert segment.start_s < (start_s + end_s) / 2 < segment.end_s
