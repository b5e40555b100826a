import cv2
import numpy as np
import pytest

from tests.support.clips import draw_background, make_ball_scene, make_static_scene
from upstander_core.media.shots import Frame
from upstander_ml.proposals.motion.regions import find_motion

WIDE_SIZE = (960, 320)


def find_scene_motion(draw):
    return find_motion([Frame(index / 8, draw(index / 8)) for index in range(16)])


def add_camera_shake(draw):
    def draw_shaken_frame(time_s):
        x, y = round(8 + 7 * np.sin(time_s * 31)), round(8 + 7 * np.cos(time_s * 43))
        return draw(time_s)[y : y + 224, x : x + 304]

    return draw_shaken_frame


def draw_noisy_frame(time_s):
    noise = np.random.default_rng(round(time_s * 8)).normal(0, 10, (240, 320, 1))
    return (draw_background() + noise).clip(0, 255).astype(np.uint8)


def draw_timestamp_overlay(time_s):
    return cv2.putText(draw_background(), f"09:30:{int(time_s):02}", (5, 25), 0, 0.7, (255,) * 3, 2)


@pytest.mark.parametrize(
    "draw",
    [
        make_static_scene(),
        add_camera_shake(make_static_scene()),
        draw_noisy_frame,
        draw_timestamp_overlay,
        lambda time_s: draw_background() // (1 if time_s < 1 else 4),
    ],
    ids=["frozen", "camera shake", "noise", "timestamp overlay", "lights off"],
)
def test_static_scene_with_disturbance_has_no_motion(draw):
    assert find_scene_motion(draw) is None


@pytest.mark.parametrize(
    ("draw", "expected_center"),
    [
        (make_ball_scene(WIDE_SIZE, position=(0.04, 0.5)), (0.04, 0.5)),
        (make_ball_scene(WIDE_SIZE, position=(0.95, 0.85)), (0.95, 0.85)),
        (make_ball_scene((1280, 720), position=(0.3, 0.2), radius=12), (0.3, 0.2)),
        (make_ball_scene(interval_s=(1.25, 2)), (0.5, 0.5)),
        (add_camera_shake(make_ball_scene(position=(0.3, 0.6))), (0.29, 0.61)),
    ],
    ids=["left edge", "corner", "distant", "late", "camera shake"],
)
def test_box_contains_the_moving_object(draw, expected_center):
    motion = find_scene_motion(draw)
    ((left, top, right, bottom),) = map(motion.get_box, motion.regions)
    assert left < expected_center[0] < right
    assert top < expected_center[1] < bottom
    assert (right - left) * (bottom - top) < 0.1


def test_weaker_motion_is_the_second_region():
    draw_large_ball, draw_small_ball = make_ball_scene(radius=30), make_ball_scene(radius=16)
    motion = find_scene_motion(
        lambda time_s: np.hstack([draw_small_ball(time_s), draw_large_ball(time_s)])
    )
    left_edges = [motion.get_box(region)[0] for region in motion.regions]
    assert left_edges == pytest.approx([0.66, 0.2], abs=0.04)


@pytest.mark.parametrize("frame_rate", [1, 2, 4])
def test_step_duration_ignores_repeated_frames(frame_rate):
    draw = make_ball_scene(radius=20)
    motion = find_scene_motion(lambda time_s: draw(int(time_s * frame_rate) / frame_rate))
    assert {step.duration_s for step in motion.steps} == {1 / frame_rate}


def test_content_area_excludes_black_bars():
    draw = make_ball_scene((160, 240))
    motion = find_scene_motion(lambda time_s: np.pad(draw(time_s), ((0, 0), (160, 160), (0, 0))))
    assert motion.content_area.width / motion.map_shape[1] == pytest.approx(1 / 3, abs=0.02)
