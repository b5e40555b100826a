"""`upstander serve` with the file-based broker, which it uses when Redis is not on PATH."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import psutil
import pytest
import standardwebhooks
from joblib import cpu_count

from tests.support.analyses import dump_reproducible_fields
from tests.support.cli import format_settings_as_environment
from tests.support.clips import (
    make_ball_scene,
    make_intermittent_ball_scene,
    synthesize_voice,
    write_clip,
)
from tests.support.ports import find_free_port
from tests.support.stack import Stack, have_all_exited
from tests.support.waiting import wait_until
from upstander import Analyzer, Settings


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    directory = tmp_path_factory.mktemp("stack")
    with Stack(directory, PATH=str(directory)) as stack:
        yield stack


def test_verdict_matches_local_analyzer_and_webhooks_are_sent(stack, receiver, analyzer, tmp_path):
    assert "no Redis found" in stack.output
    webhook = stack.client.add_webhook(receiver.url, ["analysis.completed", "analysis.failed"])
    (invalid_clip := tmp_path / "invalid.mp4").write_text("<html>")
    clip = write_clip(
        tmp_path / "clip.mp4",
        make_ball_scene(interval_s=(28, 33)),
        36,
        audio=synthesize_voice(36, (27, 34)),
    )
    invalid_analysis = stack.client.submit(invalid_clip)
    actual = stack.client.analyze(clip, timeout_s=60)

    assert stack.client.wait(invalid_analysis.id, 30).error.code == "not_media"
    assert (actual.evidence.video.status, actual.evidence.audio.status) == ("analysed", "analysed")
    expected = analyzer.analyze(clip)
    assert dump_reproducible_fields(actual) == dump_reproducible_fields(expected)
    wait_until(lambda: len(receiver.requests) == 2)
    events = [
        standardwebhooks.Webhook(webhook.secret).verify(*request) for request in receiver.requests
    ]
    assert {event["type"]: event["data"]["id"] for event in events} == {
        "analysis.completed": actual.id,
        "analysis.failed": invalid_analysis.id,
    }
    stack.client.delete_webhook(webhook.id)


@pytest.mark.skipif(not shutil.which("curl"), reason="No curl on PATH.")
def test_printed_curl_command_succeeds(stack):
    command = re.search(r"curl .*", stack.output)[0]
    analysis = json.loads(subprocess.check_output(command, shell=True))
    assert (analysis["status"], analysis["violent"]) == ("done", False)


@pytest.mark.parametrize("same_port", [True, False])
def test_second_serve_reports_port_or_data_directory_conflict(stack, tmp_path, same_port):
    port = stack.url.rpartition(":")[2] if same_port else str(find_free_port())
    result = subprocess.run(
        [sys.executable, "-m", "upstander", "serve", "--port", port],
        env=os.environ | {"UPSTANDER_DATA_DIR": str(tmp_path if same_port else stack.data_dir)},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert result.returncode == 2
    assert ("Choose another --port" if same_port else "Another `upstander serve`") in result.stderr


@pytest.mark.skipif(
    cpu_count() > 3, reason="With more than 3 cores, one worker claims all 4 spans."
)
def test_second_worker_claims_spans_of_same_recording(stack, analyzer, tmp_path):
    def list_video_heartbeats():
        with closing(sqlite3.connect(stack.data_dir / "upstander.db")) as database:
            return database.execute("SELECT * FROM heartbeats WHERE service = 'video'").fetchall()

    clip = write_clip(tmp_path / "long.mp4", make_intermittent_ball_scene(), 120)
    environment = os.environ | {"UPSTANDER_DATA_DIR": str(stack.data_dir)}
    second_worker = psutil.Popen([sys.executable, "-m", "upstander_video"], env=environment)
    try:
        wait_until(lambda: len(list_video_heartbeats()) == 2)
        actual = stack.client.analyze(clip, timeout_s=120)
        assert second_worker.children(), (
            "The second worker started no decoder, so it claimed no span."
        )
    finally:
        second_worker.terminate()
        second_worker.wait(30)
    assert actual.evidence == analyzer.analyze(clip).evidence


def test_killed_service_is_restarted_and_finishes_analysis(stack, tmp_path):
    analysis = stack.client.submit(
        write_clip(tmp_path / "long.mp4", make_intermittent_ball_scene(), 40)
    )
    wait_until(lambda: stack.client.get(analysis.id).progress > 0)
    video_service = stack.find_child("upstander_video")
    decoders = video_service.children()
    video_service.kill()
    assert len(stack.client.wait(analysis.id, 120).evidence.video.windows) == 20
    assert "video ended with status -9" in stack.output
    assert decoders
    assert have_all_exited(decoders)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has a parent-death signal.")
def test_killed_supervisor_leaves_no_process(stack):
    processes = stack.list_descendants()
    assert len(processes) >= 6
    stack.process.kill()
    wait_until(lambda: have_all_exited(processes), timeout_s=10)


def test_paper_detectors_and_rule_need_no_download(tmp_path):
    settings = {"video_detector": "dt-svm", "audio_detector": "mfcc-cnn", "fusion_rule": "energy"}
    settings["model_dir"] = str(tmp_path)
    environment = format_settings_as_environment(settings)
    clip = write_clip(tmp_path / "clip.mp4", make_ball_scene(), audio=synthesize_voice(2))
    with Stack(tmp_path, **environment) as stack, Analyzer(Settings(**settings)) as analyzer:
        actual, expected = stack.client.analyze(clip, timeout_s=60), analyzer.analyze(clip)
    assert actual.evidence.video.windows[0].decided_by
    assert (actual.evidence.audio.model, actual.fusion.rule) == ("mfcc-cnn-1", "energy")
    assert dump_reproducible_fields(actual) == dump_reproducible_fields(expected)
