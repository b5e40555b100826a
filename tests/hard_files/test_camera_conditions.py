"""Checks the analysis of video with poor light, a low frame rate or a small active area."""

import cv2
import numpy as np
import pytest

from tests.support.clips import (
    darken_scene,
    draw_background,
    load_scene,
    make_ball_scene,
    make_plain_scene,
    make_static_scene,
    tile_scenes,
    write_clip,
)
from tests.support.footage import CLEAR_FIGHT_CLIP, requires_footage
from tests.support.rtsp import add_sensor_noise
from upstander import Settings
from upstander_core.media.clip import Clip
from upstander_core.media.plan import read_plan
from upstander_ml.proposals.views import read_views

FAST_ENCODING = {"preset": "ultrafast"}


def draw_black_frame_with_clock(time_s):
    frame = make_plain_scene(0)(time_s).copy()
    return cv2.putText(frame, f"09:30:{int(time_s):02}", (5, 25), 0, 0.7, (255,) * 3, 2)


def draw_ball_on_plain_background(time_s):
    frame = make_plain_scene(200)(time_s).copy()
    return cv2.circle(frame, (100 + round(45 * time_s), 170), 14, (40, 90, 200), -1)


@pytest.mark.parametrize(
    ("scene", "cause"),
    [
        (make_plain_scene(0), "too dark"),
        (draw_black_frame_with_clock, "too dark"),
        (add_sensor_noise(make_plain_scene(12), 8), "too dark"),
        (add_sensor_noise(make_plain_scene(120)), "covered"),
        (add_sensor_noise(darken_scene(make_static_scene(), 0.1), 25), "noisy"),
    ],
    ids=["black", "black with clock", "black with noise", "covered", "noisy"],
)
def test_1_video_without_a_usable_window_fails(tmp_path, analyzer, scene, cause):
    path = write_clip(tmp_path / "clip.mp4", scene, 4, encoder_options=FAST_ENCODING)
    analysis = analyzer.analyze(path)
    assert (analysis.status, analysis.scene) == ("failed", None)
    assert analysis.error.code == "unusable_video"
    (warning,) = analysis.warnings
    assert (warning.code, warning.start_s, warning.end_s) == ("video_unusable", 0, 4)
    assert cause in analysis.error.message
    assert cause in warning.message


def test_1_time_after_the_light_goes_off_gets_a_warning(tmp_path, analyzer):
    draw = make_static_scene()
    path = write_clip(tmp_path / "clip.mp4", lambda time_s: draw(time_s) * np.uint8(time_s < 2), 6)
    analysis = analyzer.analyze(path)
    (warning,) = analysis.warnings
    assert (analysis.scene, warning.code) == ("calm", "video_unusable")
    assert (warning.start_s, warning.end_s) == (2, 6)
    assert [window.end_s for window in analysis.evidence.video.windows] == [2]


@pytest.mark.parametrize(
    "scene",
    [
        make_static_scene(),
        add_sensor_noise(make_static_scene(), 14),
        darken_scene(make_ball_scene(), 0.2),
        draw_ball_on_plain_background,
    ],
    ids=["still", "sensor noise", "dim", "plain background"],
)
def test_visible_scene_gets_no_warning(tmp_path, analyzer, scene):
    analysis = analyzer.analyze(write_clip(tmp_path / "clip.mp4", scene))
    assert (analysis.status, analysis.warnings) == ("done", [])


def get_box_center(window):
    left, top, right, bottom = window.box
    return (left + right) / 2, (top + bottom) / 2


def make_night_scene(scene):
    return add_sensor_noise(darken_scene(scene, 0.2), 9)


def test_motion_is_located_in_dark_and_noisy_video(tmp_path, analyzer):
    scenes = make_ball_scene((640, 360), position=(0.25, 0.7)), make_static_scene((640, 360))
    moving, still = analyzer.analyze_many(
        write_clip(
            tmp_path / f"{index}.mp4", make_night_scene(scene), encoder_options=FAST_ENCODING
        )
        for index, scene in enumerate(scenes)
    )
    assert get_box_center(moving.evidence.video.windows[0]) == pytest.approx((0.25, 0.7), abs=0.05)
    assert (still.scene, still.evidence.video.windows[0].box) == ("calm", None)
    assert [warning.code for warning in still.warnings] == ["low_light"]


@requires_footage
def test_fight_is_detected_in_dark_and_noisy_video(tmp_path, analyzer):
    scene = make_night_scene(load_scene(CLEAR_FIGHT_CLIP, (480, 360))[0])
    analysis = analyzer.analyze(write_clip(tmp_path / "clip.mp4", scene))
    assert analysis.probability >= 0.85


def read_first_proposals(path):
    clip = Clip(path, Settings().limits)
    (plan,) = read_plan(clip)
    return next(read_views(clip, plan.video[0])).proposals


def test_every_moving_tile_of_a_mosaic_gets_a_proposal(tmp_path):
    scene = tile_scenes([make_ball_scene((426, 240))] * 9)
    path = write_clip(tmp_path / "clip.mp4", scene, fps=8, encoder_options=FAST_ENCODING)
    centers = [get_box_center(proposal) for proposal in read_first_proposals(path)]
    expected = [((column + 0.5) / 3, (row + 0.5) / 3) for row, column in np.ndindex(3, 3)]
    assert np.array(centers) == pytest.approx(np.array(expected), abs=0.02)


def test_small_area_of_4k_video_is_cropped_from_the_full_resolution(tmp_path):
    background = draw_background((3840, 2160))
    # Downscaling turns these stripes into uniform grey.
    stripes = np.tile(np.uint8([170, 255])[:, None], (120, 60, 3))

    def draw_frame(time_s):
        frame, left = background.copy(), 2800 + 2 * round(30 * np.sin(5 * time_s))
        frame[600:720, left : left + 120] = stripes
        return frame

    path = write_clip(tmp_path / "clip.mp4", draw_frame, 1, fps=8, encoder_options=FAST_ENCODING)
    (proposal,) = read_first_proposals(path)
    assert get_box_center(proposal) == pytest.approx((2860 / 3840, 660 / 2160), abs=0.02)
    view = proposal.inputs.views[0, 0].astype(int)
    assert np.abs(np.diff(view[102:122, 82:112], axis=1)).mean() > 15


def test_two_frames_at_1_fps_are_scored(tmp_path, analyzer):
    path = write_clip(tmp_path / "clip.mp4", make_ball_scene(radius=70), fps=1)
    analysis = analyzer.analyze(path)
    assert [warning.code for warning in analysis.warnings] == ["low_frame_rate"]
    (window,) = analysis.evidence.video.windows
    assert (window.start_s, window.end_s, bool(window.box)) == (0, 2, True)


def test_1_frame_rate_below_1_fps_is_named_as_the_cause(tmp_path, analyzer):
    path = write_clip(tmp_path / "clip.mkv", make_ball_scene(), times_s=[0, 4, 8, 12])
    error = analyzer.analyze(path).error
    assert (error.code, "frame rate" in error.message) == ("unusable_video", True)
