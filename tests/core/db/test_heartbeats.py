import pytest

from tests.support.site import add_camera
from upstander_core.db import heartbeats


def list_expected_services(backend):
    with backend.database.begin_read() as session:
        return heartbeats.list_expected_services(session, backend.settings)


@pytest.mark.parametrize(
    ("audio_detector", "expected"),
    [
        ("whisper", ["video", "audio", "fusion", "alerts", "recordings"]),
        ("off", ["video", "fusion", "alerts", "recordings"]),
    ],
)
def test_recordings_service_is_always_expected(open_backend, audio_detector, expected):
    assert list_expected_services(open_backend(audio_detector=audio_detector)) == expected


def test_cameras_service_is_expected_once_a_camera_exists(backend):
    assert "cameras" not in list_expected_services(backend)
    add_camera(backend)
    assert "cameras" in list_expected_services(backend)
