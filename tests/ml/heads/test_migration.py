"""release_0_2/ contains the heads that releases 0.1.0 and 0.2.0 shipped, byte for byte."""

import json
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from upstander import Settings, SetupError
from upstander_ml.heads.migration import migrate_heads
from upstander_ml.inference.detector import load_head
from upstander_ml.inference.whisper import WhisperDetector
from upstander_ml.inference.xclip import XClipDetector

RELEASE_0_2_DIR = Path(__file__).with_name("release_0_2")
# The probabilities that release 0.4.0 computes with those heads, for `generate_features`.
EXPECTED_PROBABILITIES = {
    XClipDetector: [
        0.1708051620165309,
        0.1721036166930251,
        0.05218998269734362,
        0.1534487834911381,
    ],
    WhisperDetector: [
        0.06353369255101099,
        0.04599968419107973,
        0.0407742272827679,
        0.054268948451517786,
    ],
}
# Each variant is a detector, and the fields that replace those of its head from release 0.2.0.
OUTDATED_VARIANTS = {
    "xclip-1": (XClipDetector, {}),
    "xclip-2 without prompts": (XClipDetector, {"detector": "xclip-2"}),
    "xclip-2 adapted from xclip-1": (XClipDetector, {"detector": "xclip-2", "prompts": []}),
    "whisper-1": (WhisperDetector, {}),
}


@pytest.fixture
def heads_dir(tmp_path):
    return shutil.copytree(RELEASE_0_2_DIR, tmp_path / "heads")


def generate_features(detector):
    return list(np.random.default_rng(0).normal(0, 0.05, (4, len(detector.trainer.feature_scales))))


def update_fields(path, fields):
    if fields:
        path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def assert_probabilities_are_unchanged(detector, heads_dir):
    head = load_head(detector, Settings(heads_dir=heads_dir))
    assert head.compute_probabilities(generate_features(detector)) == pytest.approx(
        EXPECTED_PROBABILITIES[detector], rel=1e-12
    )


@pytest.mark.parametrize("variant", OUTDATED_VARIANTS)
def test_outdated_head_loads_only_after_migration(heads_dir, variant):
    detector, fields = OUTDATED_VARIANTS[variant]
    update_fields(path := heads_dir / detector.shipped_head_path.name, fields)
    with pytest.raises(SetupError, match="Run `upstander migrate`"):
        load_head(detector, Settings(heads_dir=heads_dir))
    assert path in migrate_heads(heads_dir)
    assert_probabilities_are_unchanged(detector, heads_dir)


def test_whisper_2_head_gets_missing_hidden_layer(heads_dir):
    path = heads_dir / "whisper.json"
    weights = json.loads(path.read_text())["weights"]
    update_fields(path, {"detector": "whisper-2", "weights": weights + [0] * (3840 - len(weights))})
    migrate_heads(heads_dir)
    assert_probabilities_are_unchanged(WhisperDetector, heads_dir)


def test_migration_preserves_other_fields(heads_dir):
    migrate_heads(heads_dir)
    original = json.loads((RELEASE_0_2_DIR / "xclip.json").read_text())
    migrated = json.loads((heads_dir / "xclip.json").read_text())
    del migrated["prompts"]
    assert migrated == original | {"detector": "xclip-2"}


def test_migration_writes_backups_and_is_idempotent(heads_dir):
    assert migrate_heads(heads_dir) == [heads_dir / "xclip.json", heads_dir / "whisper.json"]
    files = read_files(heads_dir)
    assert set(files) == {"xclip.json", "xclip.json.bak", "whisper.json", "whisper.json.bak"}
    for name, content in read_files(RELEASE_0_2_DIR).items():
        assert files[f"{name}.bak"] == content
    assert migrate_heads(heads_dir) == []
    assert read_files(heads_dir) == files


def test_existing_backup_is_never_overwritten(heads_dir):
    original = (heads_dir / "xclip.json").read_bytes()
    (heads_dir / "xclip.json.bak").write_bytes(b"an earlier backup")
    for _ in range(2):
        (heads_dir / "xclip.json").write_bytes(original)
        migrate_heads(heads_dir)
    backups = {path.name: path.read_bytes() for path in heads_dir.glob("xclip.json.*")}
    assert backups == {"xclip.json.bak": b"an earlier backup", "xclip.json.bak2": original}


def test_backup_is_not_treated_as_head(heads_dir):
    for path in migrate_heads(heads_dir):
        path.unlink()
    with pytest.raises(SetupError, match="contains no head files"):
        load_head(XClipDetector, Settings(heads_dir=heads_dir))


def test_migration_preserves_mode_and_owner(heads_dir):
    path = heads_dir / "xclip.json"
    owner = (10001, 10002) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(path, *owner)
    path.chmod(0o440)
    migrate_heads(heads_dir)
    for status in (path.stat(), (heads_dir / "xclip.json.bak").stat()):
        assert (stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid) == (0o440, *owner)


def test_current_heads_cause_no_write(tmp_path):
    for detector in (XClipDetector, WhisperDetector):
        shutil.copy(detector.shipped_head_path, tmp_path)
    paths = [tmp_path, *tmp_path.iterdir()]
    for path in paths:
        os.utime(path, (0, 0))
    assert migrate_heads(tmp_path) == []
    assert [path.stat().st_mtime for path in paths] == [0, 0, 0]


def test_missing_directory_is_ignored(tmp_path):
    assert migrate_heads(tmp_path / "absent") == []


@pytest.mark.parametrize(
    "content",
    [b"", b"\xff{", b"[]", b'{"detector": "xclip-1"}', b'{"detector": "other", "weights": [1]}'],
)
def test_invalid_file_is_left_for_loader_to_report(tmp_path, content):
    (tmp_path / "xclip.json").write_bytes(content)
    assert migrate_heads(tmp_path) == []
    assert read_files(tmp_path) == {"xclip.json": content}
    with pytest.raises(SetupError, match="is not a head"):
        load_head(XClipDetector, Settings(heads_dir=tmp_path))


# The backup of xclip.json has 6,831 bytes, and the migrated file is larger than 7,000.
@pytest.mark.parametrize(("max_file_size", "backups"), [(100, []), (7000, ["xclip.json.bak"])])
def test_write_failure_names_cause_and_keeps_original(heads_dir, max_file_size, backups):
    code = (
        "import pathlib, resource, sys; from upstander_ml.heads.migration import migrate_heads;"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({max_file_size}, {max_file_size}));"
        "migrate_heads(pathlib.Path(sys.argv[1]))"
    )
    result = subprocess.run([sys.executable, "-c", code, heads_dir], capture_output=True, text=True)
    error = f"SetupError: The head {heads_dir / 'xclip.json'} cannot be migrated: File too large"
    assert error in result.stderr
    originals = read_files(RELEASE_0_2_DIR)
    assert read_files(heads_dir) == originals | dict.fromkeys(backups, originals["xclip.json"])


def test_migration_imports_neither_numpy_nor_torch():
    code = "import sys, upstander_ml.heads.migration; print({'numpy', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
