import numpy as np
import pytest
import torch
from scipy.fft import dct
from scipy.signal import get_window
from torchaudio.functional import melscale_fbanks

from tests.support.clips import AUDIO_SAMPLE_RATE, synthesize_voice
from tests.support.samples import make_samples
from upstander import Settings
from upstander_ml.heads.network_head import export_tensors
from upstander_ml.papers.mfcc.coefficients import build_warp_matrices, compute_active_mfccs
from upstander_ml.papers.mfcc.detector import MfccDetector
from upstander_ml.papers.mfcc.head import MfccHead
from upstander_ml.papers.mfcc.network import MfccCnn
from upstander_ml.papers.mfcc.trainer import MfccTrainer

NOISE = np.random.default_rng(0).normal(0, 0.05, AUDIO_SAMPLE_RATE).astype(np.float32)


def test_mfccs_match_reference_computation():
    emphasised = NOISE[256:768] - 0.97 * NOISE[255:767]
    power = np.abs(np.fft.rfft(emphasised * get_window("hamming", 512))) ** 2
    mels = power @ melscale_fbanks(257, 0, AUDIO_SAMPLE_RATE / 2, 64, AUDIO_SAMPLE_RATE).numpy()
    expected = dct(10 * np.log10(mels), norm="ortho")[:24]
    assert compute_active_mfccs(torch.from_numpy(NOISE))[:, 1] == pytest.approx(expected, abs=0.01)


def test_pause_frames_are_dropped():
    unpadded, padded = (
        torch.from_numpy(audio) for audio in (NOISE, np.pad(NOISE, AUDIO_SAMPLE_RATE // 2))
    )
    assert compute_active_mfccs(padded).shape[1] - compute_active_mfccs(unpadded).shape[1] <= 4


def test_warp_factor_1_is_identity():
    torch.testing.assert_close(
        build_warp_matrices(torch.ones(1))[0], torch.eye(24), atol=1e-4, rtol=0
    )


def test_network_has_six_convolutions_and_two_pooling_layers():
    layer_types = [type(layer) for layer in MfccCnn().layers]
    assert (layer_types.count(torch.nn.Conv1d), layer_types.count(torch.nn.MaxPool1d)) == (6, 2)


def test_training_is_deterministic_and_head_accepts_any_length(tmp_path):
    compute_features = MfccDetector(Settings()).compute_features
    samples = make_samples(compute_features([NOISE, synthesize_voice(1)]), np.array([False, True]))
    first, second = (
        MfccTrainer(steps=40).train_head(samples, Settings()).to_bytes() for _ in range(2)
    )
    assert first == second
    (path := tmp_path / "head.safetensors").write_bytes(first)
    held_out_features = compute_features([NOISE[::-1][:2300].copy(), synthesize_voice(2.5)])
    head = MfccTrainer.load_head(path, Settings())
    assert (head.compute_logits(held_out_features) > 0).tolist() == [False, True]


def test_head_with_wrong_tensor_shape_is_rejected():
    tensors = export_tensors(MfccCnn()) | {"mean": np.zeros(3)}
    with pytest.raises(ValueError, match=r"tensor mean has shape \(3,\), expected \(24, 1\)"):
        MfccHead(tensors=tensors)
