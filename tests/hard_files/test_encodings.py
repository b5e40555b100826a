"""Checks that a file's container, codec and track layout do not change its analysis result."""

import av
import numpy as np
import pytest

from tests.support.clips import load_scene, make_ball_scene, synthesize_voice, write_clip
from tests.support.encodings import FRAME_SIZE, write_audio_with_cover_art, write_encoding_variants
from tests.support.footage import CLEAR_FIGHT_CLIP, requires_footage


def summarize_analysis(analysis):
    assert analysis.status == "done", analysis.error
    windows = analysis.evidence.video.windows
    left, top, right, bottom = windows[0].box
    return {
        "violent": analysis.violent,
        "probability": analysis.probability,
        "duration_s": analysis.duration_s,
        "start_s": windows[0].start_s,
        "x": (left + right) / 2,
        "y": (top + bottom) / 2,
        "warnings": len(analysis.warnings),
    }


@pytest.mark.parametrize("scene", ["synthetic", pytest.param("real", marks=requires_footage)])
def test_every_encoding_matches_the_reference(tmp_path, analyzer, scene):
    draw = (
        make_ball_scene(FRAME_SIZE, position=(0.25, 0.7), radius=25)
        if scene == "synthetic"
        else load_scene(CLEAR_FIGHT_CLIP, FRAME_SIZE)[0]
    )
    reference, variants = write_encoding_variants(draw, tmp_path)
    expected = summarize_analysis(analyzer.analyze(reference))
    assert expected["violent"] == (scene == "real")
    actual = {
        analysis.file: summarize_analysis(analysis) for analysis in analyzer.analyze_many(variants)
    }
    assert actual == dict.fromkeys(actual, pytest.approx(expected, abs=0.15))


def test_cover_art_is_not_video(tmp_path, analyzer):
    analysis = analyzer.analyze(write_audio_with_cover_art(tmp_path / "song.mp4"))
    assert (analysis.status, analysis.violent) == ("done", None)
    evidence = analysis.evidence
    assert (evidence.video.status, evidence.audio.status) == ("absent", "analysed")


@pytest.mark.parametrize(
    ("layout", "gains"), [("stereo", [0, 1]), ("stereo", [1, -1]), ("5.1", [0, 0, 1, 0, 0, 0])]
)
def test_voice_on_any_channel_scores_like_mono(tmp_path, analyzer, layout, gains):
    samples = np.float32(gains)[:, None] * synthesize_voice(2)
    paths = [
        write_clip(tmp_path / "mono.wav", audio=synthesize_voice(2), audio_codec="pcm_s16le"),
        write_clip(
            tmp_path / "multichannel.wav", audio=samples, audio_codec="pcm_s16le", layout=layout
        ),
    ]
    mono, multichannel = (
        analysis.evidence.audio.probability for analysis in analyzer.analyze_many(paths)
    )
    assert multichannel == pytest.approx(mono, abs=0.03)


def test_second_video_track_causes_a_warning(tmp_path, analyzer):
    with (
        av.open(write_clip(tmp_path / "one.mkv", make_ball_scene())) as source,
        av.open(tmp_path / "two.mkv", "w") as output,
    ):
        tracks = [output.add_stream_from_template(source.streams.video[0]) for _ in range(2)]
        for packet in filter(lambda packet: packet.size, source.demux()):
            for track in tracks:
                packet.stream = track
                output.mux(packet)
    (warning,) = analyzer.analyze(tmp_path / "two.mkv").warnings
    assert warning.code == "other_video_tracks"
