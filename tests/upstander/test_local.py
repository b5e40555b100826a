"""The Python API for local analysis."""

import os
import subprocess
import sys

import pytest

from tests.support.clips import make_ball_scene, synthesize_voice, write_clip
from tests.support.footage import DATA_DIRECTORY, requires_footage
from upstander import Analysis


@pytest.mark.parametrize("module", ["upstander", "upstander.cli"])
def test_import_loads_no_heavy_dependency(module):
    code = (
        f"import sys, {module}; print({{'torch', 'openvino', 'av', 'celery'}} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"set()"


def test_script_runs_offline_from_model_directory_and_exits(tmp_path):
    subprocess.run([sys.executable, "-m", "upstander", "download", tmp_path / "models"], check=True)
    write_clip(tmp_path / "clip.mp4", make_ball_scene(), audio=synthesize_voice(2))
    (tmp_path / "script.py").write_text(
        "import upstander\nprint(upstander.analyze('clip.mp4').status)"
    )
    offline_variables = {
        "UPSTANDER_MODEL_DIR": "models",
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": "missing",
    }
    output = subprocess.check_output(
        [sys.executable, "script.py"], cwd=tmp_path, env=os.environ | offline_variables, timeout=300
    )
    assert output == b"done\n"
    for weights_path in tmp_path.rglob("*.safetensors"):
        weights_path.unlink()


def test_late_motion_has_correct_time_and_box(tmp_path, analyzer):
    path = write_clip(
        tmp_path / "long.mp4", make_ball_scene(position=(0.8, 0.3), interval_s=(62, 63.9)), 70
    )
    progress_increments = []
    (analysis,) = analyzer.analyze_many([path], progress_increments.append)
    (motion_window,) = (window for window in analysis.evidence.video.windows if window.box)
    left, top, right, bottom = motion_window.box
    assert (motion_window.start_s, motion_window.end_s, analysis.duration_s) == (62, 64, 70)
    assert left < 0.8 < right
    assert top < 0.3 < bottom
    assert progress_increments == pytest.approx([1 / 3] * 3)


def test_5_analysis_has_no_field_that_identifies_a_person():
    """A new field affects privacy, so adding one must require a change to this test."""
    schema = Analysis.model_json_schema(mode="serialization")["$defs"]
    window_fields = {"start_s", "end_s", "probability"}
    evidence_fields = {"status", "model", "probability", "masses", "windows"}
    assert set(schema["VideoWindow"]["properties"]) == window_fields | {
        "box",
        "decided_by",
        "fused_probability",
    }
    assert set(schema["AudioWindow"]["properties"]) == window_fields | {"voice"}
    assert set(schema["VideoEvidence"]["properties"]) == evidence_fields
    assert set(schema["AudioEvidence"]["properties"]) == evidence_fields


def test_5_analysis_opens_no_network_connection(tmp_path, analyzer):
    """An empty cache forces the model conversion, when OpenVINO would send telemetry."""
    script = (
        "import os, sys\n"
        "network_events = ('socket.connect', 'socket.getaddrinfo', 'urllib.Request')\n"
        "sys.addaudithook(lambda event, _: event in network_events and os._exit(3))\n"
        "import upstander\nprint(upstander.analyze(sys.argv[1]).status)"
    )
    clip = write_clip(tmp_path / "clip.mp4", make_ball_scene(), audio=synthesize_voice(2))
    environment = os.environ | {"UPSTANDER_CACHE_DIR": str(tmp_path / "cache"), "CI": ""}
    assert (
        subprocess.check_output([sys.executable, "-c", script, clip], env=environment) == b"done\n"
    )


@requires_footage
def test_public_format_samples_are_analysed(analyzer):
    paths = sorted((DATA_DIRECTORY / "formats").iterdir())
    outcomes = {
        path.name: analysis.error.code if analysis.error else analysis.evidence.video.status
        for path, analysis in zip(paths, analyzer.analyze_many(paths), strict=True)
    }
    special_cases = {"multiple-aac-tracks.mp4": "absent", "fixture.ps.mpg": "too_short"}
    assert outcomes == dict.fromkeys(outcomes, "analysed") | special_cases
