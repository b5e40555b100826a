"""Tests the invariants of a verdict, which are numbered as in docs/architecture.md."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from upstander import Analysis, Settings
from upstander_core.schemas.messages import (
    Failure,
    Interval,
    Plan,
    SeekPoint,
    Span,
    SpanEvidence,
    WindowScore,
)
from upstander_ml.decision.rules import build_rule_table
from upstander_ml.decision.verdict import VerdictBuilder

SPAN = Span(0, 2, 0, SeekPoint(0, 0, 0, 0), 2)
DECODER_CRASH = Failure("decoder_crashed", "The decoder crashed.")
probabilities, reliabilities = st.floats(0.001, 0.999), st.floats(0.01, 1)


def make_evidence(*scores, reliability=0.9):
    windows = (
        WindowScore(2 * index, 2 * index + 2, score, voice=True)
        for index, score in enumerate(scores)
    )
    return SpanEvidence("model", reliability, tuple(windows))


def build_verdict(video, audio=None, **settings):
    plan = Plan(2, (SPAN,) if video else (), (SPAN,) if audio else (), frame_rate=25)
    spans = ([source] if source else [] for source in (video, audio))
    return VerdictBuilder(Settings(**settings))(Analysis(), plan, *spans)


@pytest.mark.parametrize(
    ("video", "code"),
    [
        (SpanEvidence(lost=(Interval(0, 2),)), "unreadable_video"),
        (SpanEvidence(failure=DECODER_CRASH), "decoder_crashed"),
        (replace(make_evidence(0.01), failure=DECODER_CRASH), "decoder_crashed"),
    ],
)
def test_1_undecoded_video_fails_analysis(video, code):
    analysis = build_verdict(video, make_evidence(0.01))
    assert (analysis.status, analysis.error.code) == ("failed", code)
    assert (analysis.violent, analysis.probability, analysis.scene) == (None, None, None)


def test_1_mostly_lost_video_without_a_fight_fails():
    analysis = build_verdict(replace(make_evidence(0.01), lost=(Interval(0.5, 2),)))
    assert (analysis.error.code, analysis.scene) == ("unreadable_video", None)
    assert [warning.code for warning in analysis.warnings] == ["video_lost"]


@pytest.mark.parametrize(("lost_s", "duration_s", "status"), [(2, 3, "done"), (8, 10, "failed")])
def test_1_short_delay_of_the_first_keyframe_is_not_damage(lost_s, duration_s, status):
    plan = Plan(duration_s, (replace(SPAN, end_s=duration_s),), frame_rate=25)
    video = replace(make_evidence(0.01), lost=(Interval(0, lost_s),))
    assert VerdictBuilder(Settings())(Analysis(), plan, [video], []).status == status


@pytest.mark.parametrize(("audio_end_s", "status"), [(2, "failed"), (9, "done")])
def test_1_audio_that_outlasts_the_video_is_not_truncation(audio_end_s, status):
    plan = Plan(9, (SPAN,), (replace(SPAN, end_s=audio_end_s),), (Interval(2, 9),), 25)
    analysis = VerdictBuilder(Settings())(Analysis(), plan, [make_evidence(0.01)], [])
    assert analysis.status == status


@pytest.mark.parametrize(("probability", "scene"), [(None, None), (0.1, None), (0.9, "violence")])
def test_1_unusable_video_fails_unless_a_fight_is_found(probability, scene):
    window = WindowScore(0, 2, probability, visibility_fault="noisy")
    analysis = build_verdict(SpanEvidence("model", 0.9, (window,)))
    assert (analysis.scene, analysis.status) == (scene, "done" if scene else "failed")
    assert [warning.code for warning in analysis.warnings] == ["video_unusable"]


def test_1_audio_only_file_has_evidence_but_no_verdict():
    analysis = build_verdict(None, make_evidence(0.9))
    assert (analysis.status, analysis.violent, analysis.scene) == ("done", None, None)
    assert (analysis.evidence.video.status, analysis.evidence.audio.probability) == ("absent", 0.9)


@pytest.mark.parametrize("failure", [None, DECODER_CRASH])
def test_1_fight_in_damaged_file_is_reported_with_warning(failure):
    analysis = build_verdict(
        replace(make_evidence(0.9), lost=(Interval(2, 4), Interval(4, 7)), failure=failure)
    )
    (warning,) = analysis.warnings
    assert analysis.violent
    assert (warning.code, warning.start_s, warning.end_s) == ("video_lost", 2, 7)


@pytest.mark.parametrize("rule", ["bounded", "proposed", "dempster"])
@pytest.mark.parametrize(
    ("audio", "settings", "status"),
    [
        (None, {}, "absent"),
        (make_evidence(None), {}, "silent"),
        (replace(make_evidence(0.99), failure=DECODER_CRASH), {}, "failed"),
        (None, {"audio_detector": "off"}, "disabled"),
    ],
)
def test_2_unusable_audio_leaves_video_probability(rule, audio, settings, status):
    analysis = build_verdict(make_evidence(0.62), audio, fusion_rule=rule, **settings)
    assert analysis.probability == analysis.evidence.video.probability == 0.62
    assert (analysis.evidence.audio.status, analysis.fusion.conflict) == (status, 0)


@given(st.floats(0, 0.15), st.floats(0, 1), reliabilities, reliabilities)
def test_3_audio_cannot_override_confident_video(
    low_score, audio_score, video_reliability, audio_reliability
):
    audio = make_evidence(audio_score, reliability=audio_reliability)
    nonviolent_video = make_evidence(low_score, reliability=video_reliability)
    violent_video = make_evidence(1 - low_score, reliability=video_reliability)
    assert build_verdict(nonviolent_video, audio).violent is False
    assert build_verdict(violent_video, audio).violent is True


@pytest.mark.parametrize(
    ("video", "audio", "scene"),
    [(0.45, 0.9, "violence"), (0.55, 0.1, "play"), (0.1, 0.9, "argument"), (0.1, 0.1, "calm")],
)
def test_3_audio_decides_ambiguous_video(video, audio, scene):
    analysis = build_verdict(make_evidence(video), make_evidence(audio, reliability=0.5))
    assert (analysis.scene, analysis.violent) == (scene, scene == "violence")


def test_3_paper_rules_are_not_bounded():
    assert (
        build_verdict(make_evidence(0.9), make_evidence(0.01), fusion_rule="proposed").violent
        is False
    )


def test_3_distant_audio_is_not_fused():
    analysis = build_verdict(make_evidence(0.45, *[None] * 30), make_evidence(*[None] * 30, 0.99))
    assert (analysis.probability, analysis.evidence.audio.masses) == (0.45, None)


@given(st.lists(probabilities, min_size=1, max_size=5), st.integers(2, 100))
def test_4_repetition_never_raises_probability(scores, repeat_count):
    original, repeated = (
        build_verdict(make_evidence(*scores)),
        build_verdict(make_evidence(*scores * repeat_count)),
    )
    assert repeated.probability <= original.probability + 1e-4


@pytest.mark.parametrize("window_count", [300, 3600])
def test_4_long_recording_ignores_outliers_but_detects_fight(window_count):
    scores = list(1 / (1 + np.exp(-np.random.default_rng(0).normal(-2.5, 1.2, window_count))))
    assert max(scores) > 0.7
    assert build_verdict(make_evidence(*scores)).violent is False
    scores[100:102] = [0.99, 0.99]
    (segment,) = build_verdict(make_evidence(*scores)).segments
    assert (segment.start_s, segment.end_s) == (200, 204)


@pytest.mark.parametrize("window_count", [5, 50, 500])
def test_4_false_alarms_do_not_grow_with_length(window_count):
    logits = np.random.default_rng(0).normal(-2, 1.7, (100, window_count))
    alarm_count = sum(
        build_verdict(make_evidence(*row)).violent for row in 1 / (1 + np.exp(-logits))
    )
    assert alarm_count <= 25


def test_4_low_scores_do_not_dilute_short_fight():
    assert build_verdict(make_evidence(*[0.02] * 300, 0.9)).violent


def test_4_still_windows_do_not_dilute_fight():
    assert build_verdict(make_evidence(*[None] * 2000, 0.7)).probability == 0.7


def test_windows_merge_into_segments():
    analysis = build_verdict(make_evidence(0.1, 0.8, 0.95, 0.2, None, 0.9))
    actual = [tuple(dict(segment).values()) for segment in analysis.segments]
    assert actual == [(2, 6, 0.95), (10, 12, 0.9)]


@given(*[st.lists(st.none() | probabilities, min_size=1, max_size=12)] * 2)
def test_analysis_fields_are_consistent(video_scores, audio_scores):
    analysis = build_verdict(
        make_evidence(*video_scores), make_evidence(*audio_scores, reliability=0.6)
    )
    belief, plausibility = analysis.fusion.belief, analysis.fusion.plausibility
    assert analysis.probability == pytest.approx(belief / (belief + 1 - plausibility), abs=1e-4)
    assert analysis.violent == bool(analysis.segments) == (analysis.scene == "violence")


@pytest.mark.parametrize("rule", build_rule_table(r=0.7))
@pytest.mark.parametrize(
    ("video", "audio", "scene"),
    [
        (0.9, 0.8, "violence"),
        (0.99, 0.4, "play"),
        (0.4, 0.99, "argument"),
        (0.1, 0.55, "argument"),
        (0.1, 0.1, "calm"),
    ],
)
def test_strict_mode_gives_four_scenes_of_paper(rule, video, audio, scene):
    analysis = build_verdict(
        make_evidence(video), make_evidence(audio), fusion_rule=rule, calm_sound_means_play=True
    )
    assert (analysis.scene, analysis.violent) == (scene, scene == "violence")
    assert bool(analysis.segments) == analysis.violent == (analysis.probability >= 0.5)


@pytest.mark.parametrize("rule", build_rule_table(r=0.7))
def test_2_silence_does_not_veto_in_strict_mode(rule):
    analysis = build_verdict(
        make_evidence(0.9), make_evidence(None), fusion_rule=rule, calm_sound_means_play=True
    )
    assert (analysis.scene, analysis.probability) == ("violence", 0.9)


def test_higher_r_raises_exponential_rule_confidence():
    low_r, high_r = (
        build_verdict(make_evidence(0.9), make_evidence(0.8), fusion_rule="exponential", fusion_r=r)
        for r in (0.7, 3)
    )
    assert 0.5 < low_r.probability < high_r.probability
