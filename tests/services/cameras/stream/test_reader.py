"""Tests `read_camera` against a real RTSP server."""

import itertools
import socket
import threading
import time
from contextlib import closing

import av
import numpy as np
import pytest

from tests.support.clips import (
    draw_background,
    make_ball_scene,
    make_static_scene,
    synthesize_voice,
)
from tests.support.ports import find_free_port
from tests.support.rtsp import PASSWORD, Publisher, RtspServer, add_sensor_noise, encode_scene
from upstander import Settings
from upstander_cameras.messages import StreamConfig
from upstander_cameras.stream import connection
from upstander_cameras.stream.reader import read_camera
from upstander_core.media.clip import Clip, InMemoryFile
from upstander_core.media.plan import read_plan
from upstander_core.schemas.errors import MediaError
from upstander_ml.proposals.views import read_views

LEFT_HALF = ((0, 0), (0.5, 0), (0.5, 1), (0, 1))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with RtspServer(tmp_path_factory.mktemp("rtsp")) as server:
        yield server


def open_reader(url, audio_enabled=False, zones=(), rotation=0, **limits):
    return closing(
        read_camera(StreamConfig(url, audio_enabled, zones, Settings(**limits).limits, rotation))
    )


def decode_tracks(data):
    """Return the times of the video frames and the duration of the audio, in seconds."""
    with av.open(InMemoryFile(data).open("rb")) as container:
        frames = list(container.decode(*container.streams))
    audio_duration_s = sum(
        frame.samples / frame.sample_rate for frame in frames if isinstance(frame, av.AudioFrame)
    )
    return [frame.time for frame in frames if isinstance(frame, av.VideoFrame)], audio_duration_s


def join_recording_files(windows):
    """Return the contents of each recording file in `windows`."""
    chunks = [chunk for window in windows for chunk in window.recording_chunks]
    files = itertools.groupby(chunks, lambda chunk: chunk.file_started_at)
    return [b"".join(chunk.data for chunk in file_chunks) for _, file_chunks in files]


@pytest.mark.parametrize(
    "encoding_options",
    [
        {"encoder_options": {"bf": "2"}},
        {
            "codec": "libx265",
            "encoder_options": {"preset": "ultrafast", "x265-params": "log-level=none"},
        },
    ],
    ids=["H.264 with B-frames", "H.265"],
)
def test_window_with_motion_is_encoded_and_the_stream_is_recorded(
    server, tmp_path, encoding_options
):
    clip = encode_scene(tmp_path / "ball", make_ball_scene(), **encoding_options)
    with Publisher(server, "moving", clip) as camera, open_reader(camera.url) as reader:
        windows = list(itertools.islice(reader, 2))
        assert 2 <= time.time() - windows[1].started_at + 0.2 < 3.5
    times_s, _ = decode_tracks(windows[1].clip)
    assert len(times_s) == 16
    assert np.diff(times_s).max() < 0.21
    assert len(decode_tracks(join_recording_files(windows)[0])[0]) > 50
    assert [window.fault for window in windows] == [None, None]


def test_audio_is_requested_only_if_enabled(server, tmp_path):
    clip = encode_scene(
        tmp_path / "audio", make_ball_scene(), audio=synthesize_voice(2), audio_codec="libopus"
    )
    with Publisher(server, "audio", clip) as camera:
        for audio_enabled in (False, True):
            with open_reader(camera.url, audio_enabled) as reader:
                window = next(reader)
            assert window.has_audio == audio_enabled
            for recording in (window.clip, join_recording_files([window])[0]):
                assert decode_tracks(recording)[1] == pytest.approx(2 * audio_enabled, abs=0.6)


@pytest.mark.parametrize(("x", "expects_motion"), [(0.25, False), (0.75, True)])
def test_motion_in_an_ignore_zone_is_not_detected(server, tmp_path, x, expects_motion):
    clip = encode_scene(tmp_path / "ball", add_sensor_noise(make_ball_scene(position=(x, 0.5))))
    zones = (LEFT_HALF, LEFT_HALF)
    with Publisher(server, "zones", clip) as camera, open_reader(camera.url, zones=zones) as reader:
        assert (next(reader).clip is not None) == expects_motion


@pytest.mark.parametrize(
    ("draw", "expected_fault"),
    [
        (add_sensor_noise(make_static_scene()), None),
        (make_static_scene(), "frozen"),
        (
            add_sensor_noise(lambda _: np.linspace(10, 60, 320)[:, None] + 0 * draw_background()),
            "covered",
        ),
    ],
)
def test_static_frozen_and_covered_scenes_are_distinguished(server, tmp_path, draw, expected_fault):
    clip = encode_scene(
        tmp_path / "static", draw, 7, keyframe_interval=8, encoder_options={"qp": "24", "bf": "0"}
    )
    with Publisher(server, "static", clip) as camera, open_reader(camera.url) as reader:
        window = next(reader)
    assert (window.clip, window.fault and window.fault.code) == (None, expected_fault)


def read_window_views(window):
    """Return the observation that the video service computes from a captured window."""
    clip = Clip(InMemoryFile(window.clip), Settings().limits)
    (plan,) = read_plan(clip)
    (observation,) = read_views(clip, plan.video[0])
    return observation


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_rotation_applies_to_views_but_not_to_boxes(server, tmp_path, rotation):
    draw_ball = make_ball_scene(position=(0.25, 0.7))
    brightness_by_row = np.linspace(0.5, 1, 240)[:, None, None] ** 2

    def draw_frame(time_s):
        upright = draw_ball(time_s) // 8 + brightness_by_row * 220
        return np.rot90(upright.astype(np.uint8), rotation // 90)

    clip = encode_scene(tmp_path / "ball", draw_frame)
    with (
        Publisher(server, f"rotated-{rotation}", clip) as camera,
        open_reader(camera.url, rotation=rotation) as reader,
    ):
        (proposal,) = read_window_views(next(reader)).proposals
    view = proposal.inputs.views[0, 0]
    assert view[-20:].mean() > view[:20].mean() + 20
    expected_center = {90: (0.7, 0.75), 180: (0.75, 0.3), 270: (0.3, 0.25)}[rotation]
    assert np.reshape(proposal.box, (2, 2)).mean(0) == pytest.approx(expected_center, abs=0.05)


def test_window_at_1_fps_is_scored_as_a_whole(server, tmp_path):
    options = {"fps": 1, "keyframe_interval": 1, "encoder_options": {"tune": "zerolatency"}}
    clip = encode_scene(tmp_path / "ball", make_ball_scene(radius=70), 10, **options)
    with Publisher(server, "1-fps", clip) as camera, open_reader(camera.url) as reader:
        window = next(reader)
    observation = read_window_views(window)
    assert (window.fault, bool(observation.proposals)) == (None, True)
    assert observation.interval.end_s == pytest.approx(2, abs=0.3)


def test_static_period_causes_no_fault_and_loses_no_later_frames(server, tmp_path):
    static_clip = encode_scene(tmp_path / "static", add_sensor_noise(make_static_scene()), 7)
    with (
        Publisher(server, "motion-onset", static_clip) as camera,
        open_reader(camera.url) as reader,
    ):
        static_windows = [next(reader)]
        moving_clip = encode_scene(tmp_path / "ball", add_sensor_noise(make_ball_scene()), 4)
        camera.enqueue_clips(moving_clip)
        static_windows += itertools.takewhile(lambda window: not window.clip, reader)
        assert time.monotonic() - camera.clip_start_times[moving_clip] < 3.5
        assert len(decode_tracks(next(reader).clip)[0]) == 16
    assert len(static_windows) >= 2
    assert {window.fault for window in static_windows} == {None}


def test_timestamp_jump_and_resolution_change_lose_no_window(server, tmp_path):
    small_clip, large_clip = (
        encode_scene(tmp_path / str(size[0]), make_ball_scene(size), 1)
        for size in ((320, 240), (640, 360))
    )
    with (
        Publisher(server, "discontinuous", small_clip) as camera,
        open_reader(camera.url) as reader,
    ):
        windows = [next(reader)]
        camera.clock_error_s = 3600
        windows.append(next(reader))
        camera.default_clip = large_clip
        windows += itertools.islice(reader, 2)
    assert np.diff([window.started_at for window in windows]) == pytest.approx([2] * 3, abs=0.7)
    assert all(len(decode_tracks(window.clip)[0]) >= 14 for window in windows)
    assert decode_tracks(join_recording_files(windows)[-1])[0]


def test_window_times_match_the_wall_clock_after_a_gap(server, tmp_path):
    with (
        Publisher(server, "gap", encode_scene(tmp_path / "ball", make_ball_scene())) as camera,
        open_reader(camera.url) as reader,
    ):
        next(reader)
        camera.sending.clear()
        threading.Timer(3, camera.sending.set).start()
        *_, last_window = itertools.islice(reader, 3)
        assert time.time() - last_window.started_at == pytest.approx(2, abs=0.9)


def test_connection_errors_have_codes_and_omit_the_password(server, tmp_path, monkeypatch):
    def get_error_code(url, **limits):
        with pytest.raises(MediaError) as raised, open_reader(url, **limits) as reader:
            next(reader)
        assert "hunter2" not in f"{raised.value} {raised.value.__cause__}"
        return raised.value.code

    with Publisher(server, "hall", encode_scene(tmp_path / "ball", make_ball_scene())) as camera:
        assert get_error_code(server.get_url("hall", "hunter2")) == "unauthorized"
        assert get_error_code(server.get_url("gym")) == "not_found"
        assert get_error_code(camera.url, max_pixels=1000) == "too_many_pixels"
        assert get_error_code(f"rtsp://a:{PASSWORD}@127.0.0.1:{find_free_port()}/") == "unreachable"
        monkeypatch.setattr(connection, "READ_TIMEOUT_S", 1)
        monkeypatch.setattr(connection, "OPEN_TIMEOUT_S", 1)
        camera.sending.clear()
        assert get_error_code(camera.url) == "silent"
    with socket.create_server(("127.0.0.1", 0)) as silent_server:
        assert get_error_code(f"rtsp://127.0.0.1:{silent_server.getsockname()[1]}/") == "bad_stream"
