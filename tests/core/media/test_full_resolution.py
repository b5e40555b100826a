from contextlib import closing

import numpy as np

from tests.support.clips import make_ball_scene, write_clip
from upstander import Settings
from upstander_core.media.clip import Clip
from upstander_core.media.frames import decode_frame_windows
from upstander_core.media.full_resolution import FullResolutionDecoder
from upstander_core.media.plan import read_plan


def test_second_pass_returns_the_frames_of_overlapping_windows(tmp_path):
    clip = Clip(write_clip(tmp_path / "a.mp4", make_ball_scene(), 3, fps=25), Settings().limits)
    (plan,) = read_plan(clip)
    first_window, second_window = decode_frame_windows(clip, plan.video[0])
    assert second_window.interval.start_s < first_window.interval.end_s
    with closing(FullResolutionDecoder(clip, plan.video[0])) as decoder:
        for frame in first_window.frames + second_window.frames:
            assert np.array_equal(decoder.decode_image(frame.time_s), frame.rgb)
