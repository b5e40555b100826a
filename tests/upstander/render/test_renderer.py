"""`upstander analyze --render`."""

import av
import numpy as np
import pytest

from tests.support.cli import run_cli
from tests.support.clips import AUDIO_SAMPLE_RATE, make_ball_scene, synthesize_voice, write_clip
from upstander import Settings
from upstander.render.annotator import NONVIOLENT_COLOR, PANEL_HEIGHT, VIOLENT_COLOR
from upstander.render.renderer import render_annotated_clip

NO_DOWNLOADS = {"UPSTANDER_VIDEO_DETECTOR": "dt-svm", "UPSTANDER_AUDIO_DETECTOR": "off"}


def read_frames(path):
    with av.open(path) as container:
        return [
            (frame.time, frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)
        ]


def find_annotated_pixels(rgb):
    """Return a (height, width) mask of the pixels that are close to an annotation colour."""
    colors = NONVIOLENT_COLOR, VIOLENT_COLOR
    return np.min([np.abs(rgb.astype(int) - color).max(-1) for color in colors], 0) < 45


def test_box_and_tracks_match_the_evidence(analyzer, tmp_path):
    scene = make_ball_scene(position=(0.25, 0.5), interval_s=(2, 4))

    def draw_grayscale_frame(time_s):
        return scene(time_s)[..., :1].repeat(3, axis=2)

    voice = synthesize_voice(4, interval_s=(0, 1.9))
    clip = write_clip(tmp_path / "in.mp4", draw_grayscale_frame, 4, audio=voice)
    analysis = analyzer.analyze(clip)
    analysis.evidence.video.windows[1].probability = 0.9
    analysis.evidence.audio.windows[0].probability = 0.9
    render_annotated_clip(clip, analysis, tmp_path / "out.mp4", Settings())

    frames = read_frames(tmp_path / "out.mp4")
    assert [time_s for time_s, _ in frames] == pytest.approx(np.arange(60) / 15, abs=0.002)
    assert not find_annotated_pixels(frames[10][1][:-PANEL_HEIGHT]).any()
    rows, columns = np.nonzero(find_annotated_pixels(frames[45][1][:-PANEL_HEIGHT]))
    box = np.divide([columns.min(), rows.min(), columns.max(), rows.max()], [640, 480] * 2)
    assert box == pytest.approx(analysis.evidence.video.windows[1].box, abs=0.01)
    panel = find_annotated_pixels(frames[0][1][-PANEL_HEIGHT:])
    assert panel[np.ix_([57, 99], [240, 500])].tolist() == [[False, True], [True, False]]
    with av.open(tmp_path / "out.mp4") as container:
        samples = np.hstack([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    assert samples[:AUDIO_SAMPLE_RATE].std() > 100 * samples[3 * AUDIO_SAMPLE_RATE :].std()


def test_long_rotated_clip_keeps_every_frame_and_its_rotation(tmp_path):
    clip = write_clip(tmp_path / "in.mp4", make_ball_scene((160, 90)), 35, fps=5, rotation=90)
    result = run_cli("analyze", clip, "--render", tmp_path / "new" / "out.mp4", **NO_DOWNLOADS)
    assert result.returncode == 0, result.stderr
    frames = read_frames(tmp_path / "new" / "out.mp4")
    assert (len(frames), frames[0][1].shape) == (175, (640 + PANEL_HEIGHT, 640, 3))


def test_render_neither_overwrites_nor_leaves_partial_output(tmp_path):
    (invalid_clip := tmp_path / "bad.mp4").write_text("<html>")
    rejected = run_cli("analyze", tmp_path / "other.mp4", "--render", invalid_clip, **NO_DOWNLOADS)
    assert (rejected.returncode, invalid_clip.read_text()) == (2, "<html>")
    failed = run_cli("analyze", invalid_clip, "--render", tmp_path / "out.mp4", **NO_DOWNLOADS)
    assert (failed.returncode, list(tmp_path.iterdir())) == (1, [invalid_clip])
    assert "was not written" in failed.stderr
