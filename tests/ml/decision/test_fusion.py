import pytest
from hypothesis import given
from hypothesis import strategies as st

from upstander import Analysis, Settings
from upstander_core.media.windows import WINDOW_S
from upstander_core.schemas.messages import (
    Failure,
    Plan,
    SeekPoint,
    Span,
    SpanEvidence,
    WindowScore,
)
from upstander_ml.decision.fusion import LiveVerdict, fuse_live_window
from upstander_ml.decision.rules import FusionRule, build_rule_table
from upstander_ml.decision.source import EvidenceSource
from upstander_ml.decision.verdict import VerdictBuilder

SPAN = Span(0, WINDOW_S, 0, SeekPoint(0, 0, 0, 0), WINDOW_S)
DECODER_CRASH = Failure("decoder_crashed", "The decoder crashed.")


def make_box(index):
    return (index / 10, 0.0, 1.0, 1.0)


def make_evidence(probabilities, reliability=0.9, failure=None):
    """Split a live window into equal shots. A probability of None gives a still shot."""
    shot_s = WINDOW_S / max(1, len(probabilities))
    windows = tuple(
        WindowScore(
            index * shot_s,
            (index + 1) * shot_s,
            probability,
            () if probability is None else make_box(index),
        )
        for index, probability in enumerate(probabilities)
    )
    return SpanEvidence("model", reliability, windows, failure=failure)


def compute_live_verdict(video, audio, settings):
    sources = (EvidenceSource.from_spans([span]) for span in (video, audio))
    return fuse_live_window(FusionRule.from_settings(settings), *sources)


span_evidence = st.builds(
    make_evidence,
    st.lists(st.none() | st.floats(0, 1), max_size=3),
    st.floats(0.01, 1),
    st.sampled_from([None, None, DECODER_CRASH]),
)


@pytest.mark.parametrize("rule", build_rule_table(r=0.7))
@given(video=span_evidence, audio=span_evidence, is_strict=st.booleans())
def test_live_window_and_upload_agree(rule, video, audio, is_strict):
    settings = Settings(fusion_rule=rule, calm_sound_means_play=is_strict)
    plan = Plan(WINDOW_S, video=(SPAN,), audio=(SPAN,), frame_rate=25)
    upload = VerdictBuilder(settings)(Analysis(), plan, [video], [audio])
    live = compute_live_verdict(video, audio, settings)
    if upload.status == "failed":
        assert live is None
    else:
        peak_window = max(upload.evidence.video.windows, key=lambda window: window.probability)
        assert live == LiveVerdict(upload.probability, peak_window.box if upload.violent else None)


def test_box_comes_from_peak_shot():
    verdict = compute_live_verdict(make_evidence([None, 0.99, 0.7]), SpanEvidence(), Settings())
    assert verdict.box == make_box(1)


def test_threshold_applies_to_rounded_probability():
    verdict = compute_live_verdict(make_evidence([0.49996]), SpanEvidence(), Settings())
    assert verdict == LiveVerdict(0.5, make_box(0))


@pytest.mark.parametrize(
    ("probabilities", "audio_failure", "options", "expected"),
    [
        ([], None, {}, None),
        ([0.9], DECODER_CRASH, {}, LiveVerdict(0.9, make_box(0))),
        ([0.1], None, {}, None),
        ([0.1], DECODER_CRASH, {}, None),
        ([0.1], None, {"audio_detector": "off"}, None),
    ],
)
def test_live_verdict_after_video_failure(probabilities, audio_failure, options, expected):
    video = make_evidence(probabilities, failure=DECODER_CRASH)
    audio = SpanEvidence(failure=audio_failure)
    assert compute_live_verdict(video, audio, Settings(**options)) == expected
