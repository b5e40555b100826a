"""`upstander analyze`: its output formats, progress bar and exit statuses."""

import json
import os
import pty
import signal
import subprocess
import sys
import termios

import psutil
import pytest

from tests.support.cli import run_cli
from tests.support.clips import make_ball_scene, make_static_scene, synthesize_voice, write_clip
from tests.support.stack import have_all_exited
from tests.support.waiting import wait_until


@pytest.fixture
def input_directory(tmp_path):
    write_clip(tmp_path / "a ball.mp4", make_ball_scene(), audio=synthesize_voice(2))
    (tmp_path / "b.mp4").write_text("<html>")
    write_clip(tmp_path / "c\x1b[2J.dav", make_static_scene(), format="mp4")
    (tmp_path / "notes.txt").write_text("Not a recording")
    return tmp_path


def test_json_lines_keep_input_order_with_invalid_files(input_directory, analyzer):
    result = run_cli("analyze", input_directory / "absent.mp4", input_directory, "--json")
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.returncode == 1
    assert [line["status"] for line in lines] == ["failed", "done", "failed", "done"]
    volatile_fields = {"id", "created_at"}
    analysis = analyzer.analyze(input_directory / "a ball.mp4")
    actual = {name: value for name, value in lines[1].items() if name not in volatile_fields}
    assert actual == analysis.model_dump(mode="json", exclude=volatile_fields)


def test_table_shows_errors_and_escapes_file_names(input_directory):
    table = run_cli("analyze", input_directory, UPSTANDER_AUDIO_DETECTOR="off").stdout
    assert "not_media: The file is a web page" in table
    assert "disabled" in table
    assert "c\\x1b[2J.dav" in table


def test_progress_bar_advances_within_one_file(tmp_path):
    controller_fd, terminal_fd = pty.openpty()
    termios.tcsetwinsize(terminal_fd, (24, 80))
    clip = write_clip(tmp_path / "long.mp4", make_ball_scene(interval_s=(30, 42)), 60)
    command = [sys.executable, "-m", "upstander", "analyze", clip]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal_fd, check=True)
    assert b"Analysing  50%" in os.read(controller_fd, 10_000)


def test_sigint_stops_analysis_and_decoders(tmp_path):
    ten_seconds = write_clip(tmp_path / "part.ts", make_ball_scene(), 10).read_bytes()
    (clip := tmp_path / "hour.ts").write_bytes(ten_seconds * 360)
    process = psutil.Popen(
        [sys.executable, "-m", "upstander", "analyze", clip],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        wait_until(lambda: len(process.children()) > 1)
        decoders = process.children()
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 130
        assert have_all_exited(decoders)
    finally:
        if process.is_running():
            process.kill()


def test_invalid_setting_prints_one_error_line(input_directory):
    result = run_cli("analyze", input_directory, UPSTANDER_FUSION_RULE="best")
    assert result.returncode == 2
    assert result.stderr.splitlines() == [
        "upstander: UPSTANDER_FUSION_RULE is 'best'; the choices are bounded, proposed, energy,"
        " dempster, yager, improved-yager, exponential."
    ]
