import numpy as np
import pytest

from tests.support.clips import draw_timestamp, synthesize_voice, write_clip
from upstander import Settings
from upstander_core.media.audio import decode_audio_windows
from upstander_core.media.clip import Clip
from upstander_core.media.plan import read_plan


def find_loud_window_starts(path):
    clip = Clip(path, Settings().limits)
    (plan,) = read_plan(clip)
    windows = [window for span in plan.audio for window in decode_audio_windows(clip, span)]
    return [round(window.interval.start_s) for window in windows if np.std(window.samples) > 0.02]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {}),
        ("a.ts", {"start_s": 9000}),
        ("a.mkv", {"audio_codec": "libopus"}),
        ("a.avi", {"audio_codec": "pcm_alaw"}),
    ],
)
def test_audio_is_decoded_at_its_timestamp(tmp_path, name, options):
    path = write_clip(
        tmp_path / name,
        draw_timestamp,
        66,
        audio=synthesize_voice(66, interval_s=(32.3, 35.7)),
        **options,
    )
    assert find_loud_window_starts(path) == [32, 34]


def test_audio_start_offset_is_preserved(tmp_path):
    path = write_clip(
        tmp_path / "a.mkv", draw_timestamp, 8, audio=synthesize_voice(1.7), audio_start_s=4.2
    )
    assert find_loud_window_starts(path) == [4]
