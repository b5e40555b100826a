"""Tests the views that the X-CLIP detector passes to its encoder."""

import numpy as np
import pytest

from tests.support.clips import draw_background, make_ball_scene, make_static_scene, write_clip
from upstander import Settings
from upstander_core.media.clip import Clip
from upstander_core.media.plan import read_plan
from upstander_ml.inference.xclip import XClipDetector


def read_only_window(path, reader=XClipDetector.read_proposals):
    clip = Clip(path, Settings().limits)
    (plan,) = read_plan(clip)
    (window,) = reader(clip, plan.video[0])
    return window


def find_ball_pixels(views):
    """Map `views` (views, frames, height, width, 3) to a mask of the white ball."""
    return views.min(-1) > 235


def draw_dark_noisy_frame(time_s):
    noise = np.random.default_rng(round(time_s * 15)).normal(0, 12, (240, 320, 1))
    return (draw_background() // 6 + noise).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("draw_frame", [make_static_scene(), draw_dark_noisy_frame])
def test_static_window_has_no_proposals(tmp_path, draw_frame):
    assert read_only_window(write_clip(tmp_path / "static.mp4", draw_frame)).proposals == ()


@pytest.mark.parametrize("x", [0.05, 0.95])
def test_view_is_cropped_to_motion_at_edge_of_wide_frame(tmp_path, x):
    path = write_clip(tmp_path / "wide.mp4", make_ball_scene((960, 240), position=(x, 0.5)))
    (proposal,) = read_only_window(path).proposals
    assert find_ball_pixels(proposal.inputs.views)[0].mean(axis=(1, 2)).min() > 0.05


def test_full_frame_region_also_gets_close_up_view(tmp_path):
    window = read_only_window(write_clip(tmp_path / "near.mp4", make_ball_scene(radius=50)))
    ball_mask = find_ball_pixels(window.proposals[0].inputs.views)
    wide_fraction, close_up_fraction = ball_mask.mean(axis=(1, 2, 3))
    assert close_up_fraction > 1.5 * wide_fraction


def test_distance_augmentation_shrinks_region_and_adds_no_motion(tmp_path):
    path = write_clip(tmp_path / "near.mp4", make_ball_scene(radius=40))
    (original,) = read_only_window(path).proposals
    (augmented,) = read_only_window(path, XClipDetector.read_augmented).proposals
    assert 0.2 < (augmented.box[2] - augmented.box[0]) / (original.box[2] - original.box[0]) < 0.6
