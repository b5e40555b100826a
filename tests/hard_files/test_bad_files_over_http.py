"""Uploads corrupt and oversized files to a stack with low limits, and makes its decoders fail."""

import random
import time
from contextlib import suppress

import psutil
import pytest

from tests.support.clips import make_ball_scene, make_static_scene, synthesize_voice, write_clip
from tests.support.encodings import FRAME_SIZE, write_encoding_variants
from tests.support.stack import Stack
from tests.support.waiting import wait_until

LIMITS = {
    "UPSTANDER_MAX_DURATION_S": "90",
    "UPSTANDER_MAX_PIXELS": str(2560 * 1920),
    "UPSTANDER_DECODE_TIMEOUT_S": "6",
}
FILE_ERROR_CODES = {
    "damaged_file",
    "not_media",
    "too_long",
    "too_many_pixels",
    "too_short",
    "unreadable_audio",
    "unreadable_video",
    "unsupported_codec",
}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("stack"), **LIMITS) as stack:
        yield stack


def analyze_uploads(stack, paths):
    submitted = [stack.client.submit(path) for path in paths]
    return [stack.client.wait(analysis.id, 120) for analysis in submitted]


def test_http_and_local_results_match_for_every_encoding(stack, analyzer, tmp_path):
    _, paths = write_encoding_variants(make_ball_scene(FRAME_SIZE), tmp_path)
    actual = [(analysis.status, analysis.evidence) for analysis in analyze_uploads(stack, paths)]
    assert actual == [("done", analysis.evidence) for analysis in analyzer.analyze_many(paths)]


def test_corrupt_files_complete_or_fail_with_a_file_error(stack, tmp_path):
    rng, paths = random.Random(0), []
    for extension in ("mp4", "mkv", "ts", "avi", "flv"):
        original = write_clip(
            tmp_path / f"a.{extension}", make_ball_scene(), audio=synthesize_voice(2)
        ).read_bytes()
        for index in range(8):
            content = bytearray(
                original[: rng.randrange(1, len(original))] if index < 2 else original
            )
            for _ in range(3**index // 4):
                content[rng.randrange(len(content))] = rng.randrange(256)
            paths.append(tmp_path / f"{index}.{extension}")
            paths[-1].write_bytes(content)
    analyses = analyze_uploads(stack, paths)
    assert {analysis.status for analysis in analyses} == {"done", "failed"}
    assert {analysis.error.code for analysis in analyses if analysis.error} <= FILE_ERROR_CODES


@pytest.mark.parametrize("code", ["too_long", "too_many_pixels"])
def test_limit_exceeded_in_mid_stream_fails_and_deletes_the_upload(stack, tmp_path, code):
    valid_prefix = write_clip(tmp_path / "start.ts", make_static_scene(), 10).read_bytes()
    if code == "too_long":
        suffix = valid_prefix * 10
    else:
        options = {"fps": 2, "encoder_options": {"preset": "ultrafast"}}
        suffix = write_clip(
            tmp_path / "huge.ts", make_static_scene((4096, 2160)), 1, **options
        ).read_bytes()
    (path := tmp_path / "clip.ts").write_bytes(valid_prefix + suffix)
    analysis = stack.client.analyze(path, timeout_s=30)
    assert (analysis.status, analysis.error.code) == ("failed", code)
    assert not (stack.data_dir / "blobs" / "clips" / analysis.id).exists()


def test_hung_decoder_fails_only_its_own_analysis(stack, tmp_path):
    video_service = stack.find_child("upstander_video")
    valid_clip = write_clip(tmp_path / "valid.mp4", make_ball_scene())
    interrupted = stack.client.submit(
        write_clip(tmp_path / "interrupted.mp4", make_ball_scene((640, 480)), 32)
    )

    def find_busy_decoder():
        cpu_times_s = {child: child.cpu_times().user for child in video_service.children()}
        time.sleep(0.15)
        return next(
            (child for child in cpu_times_s if child.cpu_times().user > cpu_times_s[child] + 0.02),
            None,
        )

    wait_until(lambda: stack.client.get(interrupted.id).progress > 0)
    decoder = wait_until(find_busy_decoder, 20)
    decoder.suspend()
    assert stack.client.analyze(valid_clip, timeout_s=30).status == "done"
    assert stack.client.wait(interrupted.id, 30).error.code == "decoder_timeout"
    assert not decoder.is_running()


def test_repeated_decoder_crash_fails_the_analysis_and_recovers(stack, tmp_path):
    video_service = stack.find_child("upstander_video")
    valid_clip = write_clip(tmp_path / "valid.mp4", make_ball_scene())
    interrupted = stack.client.submit(
        write_clip(tmp_path / "interrupted.mp4", make_ball_scene((640, 480)), 32)
    )

    def kill_decoders_and_get_error():
        for decoder in video_service.children():
            with suppress(psutil.NoSuchProcess):
                decoder.kill()
        return stack.client.get(interrupted.id).error

    wait_until(lambda: stack.client.get(interrupted.id).progress > 0)
    assert wait_until(kill_decoders_and_get_error, 30).code == "decoder_crashed"
    assert stack.client.analyze(valid_clip, timeout_s=30).status == "done"


def test_long_recording_reports_progress_and_does_not_block_a_short_clip(stack, tmp_path):
    short_clip = write_clip(tmp_path / "short.mp4", make_ball_scene())
    long_analysis = stack.client.submit(write_clip(tmp_path / "long.mp4", make_ball_scene(), 90))
    wait_until(lambda: stack.client.get(long_analysis.id).progress > 0)
    assert stack.client.analyze(short_clip, timeout_s=60).status == "done"
    snapshot = stack.client.get(long_analysis.id)
    assert (snapshot.status, 0 < snapshot.progress < 1) == ("running", True)
    assert stack.client.wait(long_analysis.id, 60).progress == 1
