import numpy as np
import pytest
import torch
from transformers import WhisperFeatureExtractor, WhisperModel

from tests.support.clips import AUDIO_SAMPLE_RATE, synthesize_voice, write_clip
from upstander_core.config.settings import load_settings
from upstander_ml.encoders.whisper.encoder import LogMels, load_encoder
from upstander_ml.inference.whisper import WhisperDetector
from upstander_ml.proposals.audio_activity import Activity, detect_activity

TIMES_S = np.arange(2 * AUDIO_SAMPLE_RATE) / AUDIO_SAMPLE_RATE
HISS = np.random.default_rng(0).normal(0, 0.02, len(TIMES_S))


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        (np.zeros(2 * AUDIO_SAMPLE_RATE), Activity(is_active=False, has_voice=False)),
        (HISS, Activity(is_active=False, has_voice=False)),
        (
            0.2 * np.sign(np.sin(2 * np.pi * 50 * TIMES_S)),
            Activity(is_active=False, has_voice=False),
        ),
        (synthesize_voice(2) / 2000, Activity(is_active=False, has_voice=False)),
        (synthesize_voice(0.05), Activity(is_active=False, has_voice=False)),
        (10 * HISS * np.exp(-8 * (TIMES_S % 1)), Activity(is_active=True, has_voice=False)),
        (synthesize_voice(2), Activity(is_active=True, has_voice=True)),
        (synthesize_voice(2, interval_s=(1, 1.4)) + HISS, Activity(is_active=True, has_voice=True)),
    ],
    ids=["silence", "hiss", "hum", "inaudible", "too short", "impacts", "voice", "word in hiss"],
)
def test_audio_and_voice_activity_are_detected(samples, expected):
    assert detect_activity(samples) == expected


@torch.inference_mode()
def test_log_mels_and_encoder_match_transformers():
    checkpoint, samples = WhisperDetector.checkpoint, synthesize_voice(30)
    mels = WhisperFeatureExtractor()(
        samples, sampling_rate=AUDIO_SAMPLE_RATE, return_tensors="pt"
    ).input_features
    torch.testing.assert_close(LogMels()(torch.from_numpy(samples)[None]), mels, atol=2e-3, rtol=0)

    reference = WhisperModel.from_pretrained(
        checkpoint.repository, revision=checkpoint.revision
    ).encoder
    hidden_states = reference(mels, output_hidden_states=True).hidden_states
    actual = load_encoder(checkpoint.fetch_weights(load_settings().model_dir))(mels)
    # The reference applies a final layer norm to its last hidden state, so that one is skipped.
    deviations, means = torch.std_mean(torch.stack(hidden_states[1:-1], dim=1), dim=2)
    torch.testing.assert_close(actual[:, :3], means, atol=1e-3, rtol=1e-3)
    torch.testing.assert_close(actual[:, 5:8], deviations, atol=1e-3, rtol=1e-3)


def test_probability_is_invariant_to_gain(tmp_path, analyzer):
    paths = [
        write_clip(
            tmp_path / f"{gain}.wav", audio=gain * synthesize_voice(2), audio_codec="pcm_f32le"
        )
        for gain in (1, 0.1)
    ]
    loud, quiet = (analysis.evidence.audio.probability for analysis in analyzer.analyze_many(paths))
    assert loud == pytest.approx(quiet, abs=0.01)
