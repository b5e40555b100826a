from fractions import Fraction

import numpy as np
import pytest

from tests.support.clips import draw_timestamp, make_ball_scene, read_drawn_timestamp, write_clip
from upstander import Settings
from upstander_core.media.clip import Clip
from upstander_core.media.frames import decode_frame_windows
from upstander_core.media.plan import read_plan
from upstander_core.media.shots import FrameWindow
from upstander_core.media.windows import merge_intervals
from upstander_core.schemas.messages import Interval


def decode_file(path):
    clip = Clip(path, Settings().limits)
    (plan,) = read_plan(clip)
    items = [item for span in plan.video for item in decode_frame_windows(clip, span)]
    gaps = [*plan.lost, *(item for item in items if isinstance(item, Interval))]
    return plan, [item for item in items if isinstance(item, FrameWindow)], merge_intervals(gaps)


def assert_frames_match_sample_times(windows, tolerance_s=0.2):
    """Assert that the timestamp drawn in each frame equals its sample time."""
    for window in windows:
        for index, frame in enumerate(window.frames):
            error_s = read_drawn_timestamp(frame.rgb) - (window.interval.start_s + index / 8)
            assert abs((error_s + 2) % 4 - 2) < tolerance_s, window.interval


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("plain.mp4", {}),
        ("8-fps.mp4", {"fps": 8}),
        ("60-fps.mkv", {"fps": 60}),
        (
            "variable-fps.mkv",
            {"times_s": [index / 30 for index in range(2040) if index % 90 < 30 or index % 3 == 2]},
        ),
        ("start-offset.ts", {"start_s": 50_000}),
        ("one-keyframe.mp4", {"keyframe_interval": 9999}),
        ("fragments.mp4", {"options": {"movflags": "frag_keyframe+empty_moov"}}),
        ("reordered.avi", {}),
        ("raw.h264", {}),
        ("raw.hevc", {"codec": "libx265"}),
        ("flash.flv", {}),
        ("windows.wmv", {"codec": "wmv2"}),
        ("program.mpg", {"codec": "mpeg2video", "fps": 25}),
        ("matroska.mp4", {"format": "matroska"}),
    ],
)
def test_frames_of_every_span_match_their_sample_times(tmp_path, name, options):
    plan, windows, gaps = decode_file(write_clip(tmp_path / name, draw_timestamp, 68, **options))
    assert plan.duration_s == pytest.approx(68, abs=0.2)
    assert [span.start_s for span in plan.video] == [0, 30, 60]
    assert [window.interval.start_s for window in windows] == pytest.approx(
        range(0, 68, 2), abs=0.2
    )
    assert gaps == []
    assert_frames_match_sample_times(windows)


def test_time_is_continuous_across_a_timestamp_reset(tmp_path):
    part = write_clip(tmp_path / "part.ts", draw_timestamp, 24).read_bytes()
    (joined := tmp_path / "joined.ts").write_bytes(part * 3)
    plan, windows, gaps = decode_file(joined)
    assert (plan.duration_s, gaps) == (pytest.approx(72, abs=0.1), [])
    assert_frames_match_sample_times(windows)


def test_recording_pause_is_reported_as_a_gap(tmp_path):
    times_s = [index / 15 for index in range(180) if not 60 <= index < 120]
    _, windows, (gap,) = decode_file(
        write_clip(tmp_path / "pause.mkv", draw_timestamp, times_s=times_s)
    )
    assert (gap.start_s, gap.end_s) == pytest.approx((4, 8), abs=0.15)
    assert [window.interval.start_s for window in windows] == pytest.approx([0, 2, 8, 10], abs=0.1)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("truncated.mp4", {"options": {"movflags": "faststart"}}),
        ("truncated.mkv", {}),
        ("truncated.avi", {}),
    ],
)
def test_truncated_end_is_reported_as_a_gap(tmp_path, name, options):
    path = write_clip(tmp_path / name, make_ball_scene(), 10, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    _, windows, (gap,) = decode_file(path)
    assert windows
    assert 4 < gap.start_s < 7
    assert gap.end_s == pytest.approx(10, abs=0.2)


def test_corruption_is_reported_and_decoding_continues(tmp_path):
    path = write_clip(tmp_path / "damaged.ts", make_ball_scene(), 10)
    content = bytearray(path.read_bytes())
    middle = len(content) // 2
    content[middle : middle + 4000] = bytes(4000)
    path.write_bytes(content)
    _, windows, (gap,) = decode_file(path)
    assert 4 < gap.start_s < gap.end_s < 7
    assert windows[-1].interval.end_s == pytest.approx(10, abs=0.1)


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_display_rotation_is_applied(tmp_path, quarter_turns):
    draw = make_ball_scene(position=(0.2, 0.3))
    path = write_clip(
        tmp_path / "a.mp4",
        lambda time_s: np.rot90(draw(time_s), -quarter_turns),
        rotation=90 * quarter_turns,
    )
    rgb = decode_file(path)[1][0].frames[0].rgb
    assert np.abs(rgb.astype(int) - draw(0)).mean() < 6


def test_pixel_aspect_ratio_is_applied(tmp_path):
    path = write_clip(tmp_path / "a.mp4", make_ball_scene((160, 240)), pixel_aspect=Fraction(2))
    assert decode_file(path)[1][0].frames[0].rgb.shape == (240, 320, 3)
