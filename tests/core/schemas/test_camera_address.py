from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from upstander_core.schemas.camera_address import redact_camera_url, validate_camera_url


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        (" RTSP://cam.test:554/live/1\n", "rtsp://cam.test:554/live/1"),
        ("rtsp://admin:se@cret@[fd00::1]/h264", "rtsp://***@[fd00::1]/h264"),
        ("rtsps://cam.test/live?user=a&pwd=secret", "rtsps://cam.test/live***"),
        ("rtsp://cam.test/user=admin_password=secret_channel=1.sdp", "rtsp://cam.test/***"),
        ("rtsp://a:secret@cam.test/a/secret/1", "rtsp://***@cam.test/a/***/1"),
    ],
)
def test_credentials_are_redacted(url, expected):
    assert redact_camera_url(validate_camera_url(url)) == expected


@pytest.mark.parametrize(
    "url",
    [
        "/videos/secret.mp4",
        "file:///videos/secret.mp4",
        "concat:secret.mp4|rtsp://cam.test/",
        "http://cam.test/secret.m3u8",
        "rtsp:///secret",
        "rtsp://admin:12#secret@cam.test/",
        "rtsp://admin:12/secret@cam.test/",
        "rtsp://admin:secret",
        "rtsp://cam.test/secret\r\nUser-Agent: x",
    ],
)
def test_invalid_url_is_rejected_without_being_quoted(url):
    with pytest.raises(ValueError, match="address") as raised:
        validate_camera_url(url)
    assert "secret" not in str(raised.value)


@given(st.text(st.characters(codec="ascii"), max_size=6), st.booleans())
def test_password_never_appears_in_output(password_infix, is_encoded):
    password = f"zz{quote(password_infix, safe='') if is_encoded else password_infix}zz"
    try:
        output = redact_camera_url(validate_camera_url(f"rtsp://admin:{password}@cam.test/live"))
    except ValueError as error:
        output = str(error)
        assert not is_encoded
    assert "zz" not in output
