"""`upstander migrate` and `upstander serve` upgrade the heads in UPSTANDER_HEADS_DIR."""

import json

import pytest

from tests.support.cli import run_cli
from tests.support.stack import Stack
from upstander import Settings
from upstander_core.db import schema
from upstander_ml.inference.detector import load_head
from upstander_ml.inference.xclip import XClipDetector


@pytest.fixture
def outdated_head(tmp_path):
    """The path of a video head in the format of release 0.2.0."""
    document = json.loads(XClipDetector.shipped_head_path.read_bytes())
    del document["prompts"]
    (heads_dir := tmp_path / "heads").mkdir()
    (path := heads_dir / "xclip.json").write_text(json.dumps(document | {"detector": "xclip-1"}))
    return path


def run_migrate(tmp_path, heads_dir):
    data_dir = tmp_path / "data"
    return run_cli("migrate", UPSTANDER_DATA_DIR=str(data_dir), UPSTANDER_HEADS_DIR=str(heads_dir))


def test_migrate_rewrites_outdated_head_once(tmp_path, outdated_head):
    original = outdated_head.read_bytes()

    first, second = (run_migrate(tmp_path, outdated_head.parent) for _ in range(2))

    assert (first.returncode, second.returncode) == (0, 0)
    assert f"Rewrote {outdated_head}" in first.stdout
    assert second.stdout == f"The database is at version {schema.REVISION}.\n"
    assert outdated_head.with_name("xclip.json.bak").read_bytes() == original
    settings = Settings(heads_dir=outdated_head.parent)
    assert json.loads(outdated_head.read_bytes())["detector"] == XClipDetector.name
    assert load_head(XClipDetector, settings).detector == XClipDetector.name


def test_migrate_succeeds_when_heads_directory_is_not_mounted(tmp_path):
    result = run_migrate(tmp_path, heads_dir := tmp_path / "not-mounted")
    assert result.returncode == 0
    assert result.stdout == f"The database is at version {schema.REVISION}.\n"
    assert f"No heads were checked: UPSTANDER_HEADS_DIR ({heads_dir})" in result.stderr
    assert not heads_dir.exists()


def test_serve_starts_with_outdated_head(tmp_path, outdated_head):
    variables = {
        "UPSTANDER_HEADS_DIR": str(outdated_head.parent),
        "UPSTANDER_AUDIO_DETECTOR": "off",
    }
    with Stack(tmp_path, **variables) as stack:
        assert f"Rewrote {outdated_head}" in stack.output
        assert stack.find_child("upstander_recordings")
        assert not stack.find_child("upstander_audio")
