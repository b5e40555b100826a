import random

import cv2
import pytest

from tests.support.clips import draw_background, make_ball_scene, synthesize_voice, write_clip
from upstander import Settings
from upstander_core.media.audio import decode_audio_windows
from upstander_core.media.clip import Clip
from upstander_core.media.frames import decode_frame_windows
from upstander_core.media.plan import read_plan
from upstander_core.schemas.errors import MediaError


def get_plan_error(path, **limits):
    with pytest.raises(MediaError) as raised:
        list(read_plan(Clip(path, Settings(**limits).limits)))
    return raised.value


@pytest.mark.parametrize(
    ("content", "expected_code", "expected_text"),
    [
        (b"", "empty_file", "empty"),
        (b"<html>404 Not Found</html>", "not_media", "web page"),
        (b"ffconcat version 1.0\nfile 'other_file'\n", "not_media", "playlist"),
        (b"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nother_file\n", "not_media", "playlist"),
        (cv2.imencode(".png", draw_background())[1].tobytes(), "not_media", "still image"),
        (cv2.imencode(".jpg", draw_background())[1].tobytes(), "too_short", "one frame"),
        (b"Dear all,\n" * 50, "not_media", "no known"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_error_identifies_the_type_of_a_non_media_file(
    tmp_path, monkeypatch, content, expected_code, expected_text
):
    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "other_file", make_ball_scene(), format="mpegts")
    (path := tmp_path / "clip.mp4").write_bytes(content)
    error = get_plan_error(path)
    assert error.code == expected_code
    assert expected_text in error.message


def test_missing_file_and_missing_index_have_distinct_codes(tmp_path):
    assert get_plan_error(tmp_path / "absent.mp4").code == "unreadable_file"
    path = write_clip(tmp_path / "truncated.mp4", make_ball_scene())
    path.write_bytes(path.read_bytes()[:2000])
    assert get_plan_error(path).code == "damaged_file"


@pytest.mark.parametrize("name", ["duration-in-header.mp4", "no-duration-in-header.ts"])
@pytest.mark.parametrize(
    ("limit", "expected_code"),
    [
        ({"max_size_bytes": 1000}, "too_large"),
        ({"max_duration_s": 1.5}, "too_long"),
        ({"max_pixels": 320 * 239}, "too_many_pixels"),
    ],
)
def test_file_over_a_limit_is_rejected(tmp_path, name, limit, expected_code):
    path = write_clip(tmp_path / name, make_ball_scene())
    assert get_plan_error(path, **limit).code == expected_code


def test_default_limits_allow_large_recordings():
    limits = Settings().limits
    assert limits.size_bytes >= 2 * 1024**3
    assert limits.duration_s >= 7200
    assert limits.pixels >= 8192 * 4320


@pytest.mark.parametrize("extension", ["mp4", "mkv", "ts", "avi", "flv"])
def test_corrupt_files_decode_or_raise_media_error(tmp_path, extension):
    original = write_clip(
        tmp_path / f"a.{extension}", make_ball_scene(), 3, audio=synthesize_voice(3)
    ).read_bytes()
    rng, window_count = random.Random(extension), 0
    for _ in range(30):
        content = bytearray(original)
        for _ in range(rng.choice([2, 20, 200])):
            content[rng.randrange(len(content))] = rng.randrange(256)
        (path := tmp_path / "corrupt").write_bytes(content)
        clip = Clip(path, Settings(max_duration_s=60).limits)
        try:
            (plan,) = read_plan(clip)
            window_count += sum(len(list(decode_frame_windows(clip, span))) for span in plan.video)
            window_count += sum(len(list(decode_audio_windows(clip, span))) for span in plan.audio)
        except MediaError:
            continue
    assert window_count > 30
