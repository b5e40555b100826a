import json
import subprocess
import sys
import traceback
from pathlib import Path

import pytest

from upstander import Settings, SetupError
from upstander_core.config.settings import load_settings
from upstander_core.runtime.backend import Backend

CAMERA = {"name": "Hall", "url": "rtsp://camera.test/stream"}
CHANNEL = {"name": "office", "urls": ["json://receiver.test"]}


@pytest.fixture
def config_file(tmp_path, monkeypatch):
    monkeypatch.setenv("UPSTANDER_CONFIG", str(path := tmp_path / "upstander.toml"))
    return path


def test_precedence_is_overrides_then_variables_then_file(config_file, monkeypatch):
    config_file.write_text('port = 1\nhost = "file"\nretention_hours = 5\n')
    monkeypatch.setenv("UPSTANDER_PORT", "2")
    monkeypatch.setenv("UPSTANDER_HOST", "variable")
    settings = load_settings(port=3, host=None)
    assert (settings.port, settings.host, settings.retention_hours) == (3, "variable", 5)


def test_override_equal_to_the_default_still_takes_precedence(monkeypatch):
    monkeypatch.setenv("UPSTANDER_PORT", "2")
    assert load_settings(port=Settings().port).port == Settings().port


def test_variable_replaces_the_whole_value_from_the_file(config_file, monkeypatch):
    config_file.write_text(
        '[[cameras]]\nname = "Hall"\nurl = "rtsp://old.test/"\nlocation = "North"\n'
        '[[cameras]]\nname = "Gym"\nurl = "rtsp://gym.test/"\n'
    )
    assert [camera.location for camera in load_settings().cameras] == ["North", None]
    monkeypatch.setenv("UPSTANDER_CAMERAS", json.dumps([CAMERA]))
    assert load_settings().cameras == Settings(cameras=[CAMERA]).cameras


def test_empty_variables_are_unset(config_file, monkeypatch):
    config_file.write_text("port = 1")
    for name in ("UPSTANDER_PORT", "UPSTANDER_API_KEY", "UPSTANDER_CAMERAS", "UPSTANDER_UNKNOWN"):
        monkeypatch.setenv(name, "")
    settings = load_settings()
    assert (settings.port, settings.api_key, settings.cameras) == (1, None, ())
    monkeypatch.setenv("UPSTANDER_CONFIG", "")
    assert load_settings().port == 8000


def test_file_may_have_a_byte_order_mark(config_file):
    config_file.write_text('port = 1\r\nhost = "file"\r\n', encoding="utf-8-sig")
    settings = load_settings()
    assert (settings.port, settings.host) == (1, "file")


@pytest.mark.parametrize("content", [None, b"port = ", "port = 1".encode("utf-16")])
def test_missing_or_malformed_file_is_rejected(config_file, content):
    if content:
        config_file.write_bytes(content)
    with pytest.raises(SetupError, match=r"upstander\.toml .* not readable UTF-8 TOML"):
        load_settings()


@pytest.mark.parametrize("key", ["prot", "PORT"])
def test_unknown_key_in_file_is_rejected(config_file, key):
    config_file.write_text(f"{key} = 1")
    with pytest.raises(SetupError, match=f"{key} .*no such setting"):
        load_settings()


def test_unknown_variable_is_rejected(monkeypatch):
    monkeypatch.setenv("UPSTANDER_APIKEY", "key")
    with pytest.raises(SetupError, match=r"\(UPSTANDER_APIKEY\): no such setting"):
        load_settings()


def test_variables_accept_json_and_comma_lists(monkeypatch):
    monkeypatch.setenv("UPSTANDER_CAMERAS", json.dumps([CAMERA]))
    monkeypatch.setenv("UPSTANDER_CHANNELS", json.dumps([CHANNEL]))
    monkeypatch.setenv("UPSTANDER_WEBHOOK_ALLOW", "127.0.0.0/8, ::1")
    settings = load_settings()
    assert [(camera.name, camera.url) for camera in settings.cameras] == [tuple(CAMERA.values())]
    assert list(settings.channels[0].recipients.values()) == CHANNEL["urls"]
    assert list(map(str, settings.webhook_allow)) == ["127.0.0.0/8", "::1/128"]


@pytest.mark.parametrize(("name", "item"), [("cameras", CAMERA), ("channels", CHANNEL)])
def test_duplicate_names_are_rejected(name, item):
    with pytest.raises(SetupError, match=f"2 {name} are named '{item['name']}'"):
        load_settings(**{name: [item, item]})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("UPSTANDER_APIKEY", "my hunter2"),
        ("UPSTANDER_PORT", "my hunter2"),
        ("UPSTANDER_API_KEY", "my hunter2"),
        ("UPSTANDER_CHANNELS", '[{"urls": ["hunter2"'),
        ("UPSTANDER_CAMERAS", '[{"name": "Hall", "url": "http://admin:hunter2@camera.test"}]'),
    ],
)
def test_error_names_the_variable_but_not_its_value(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(SetupError, match=name) as raised:
        load_settings()
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))


def test_constructor_ignores_the_environment(config_file, monkeypatch):
    config_file.write_text('host = "file"')
    monkeypatch.setenv("UPSTANDER_PORT", "2")
    assert load_settings().port == 2
    assert (Settings().host, Settings().port) == ("127.0.0.1", 8000)


def test_loaded_settings_are_hashable_and_equal_to_constructed_ones(monkeypatch):
    for name in ("UPSTANDER_MODEL_DIR", "UPSTANDER_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)
    values = {"cameras": [CAMERA], "channels": [CHANNEL], "api_key": "key", "timezone": "UTC"}
    assert len({load_settings(**values), Settings(**values)}) == 1


def test_importing_upstander_does_not_import_pydantic_settings():
    program = "import sys, upstander; sys.exit('pydantic_settings' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_every_setting_is_documented():
    page = (Path(__file__).parents[3] / "docs" / "settings.md").read_text()
    undocumented = [
        name for name in Settings.model_fields if f"UPSTANDER_{name.upper()}`" not in page
    ]
    assert undocumented == []


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("database_url", "postgresql://user:secret"),
        ("database_url", "secret"),
        ("broker_url", "redis://:secret/@127.0.0.1"),
        ("broker_url", "reddis://:secret@127.0.0.1"),
    ],
)
def test_invalid_url_error_omits_the_password(tmp_path, name, url):
    with pytest.raises(SetupError, match=name.upper()) as raised:
        Backend(Settings(data_dir=tmp_path, **{name: url}))
    assert "secret" not in str(raised.value)
