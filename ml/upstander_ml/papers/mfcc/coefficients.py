"""Section 3.2.1: voice activity, pre-emphasis, Hamming windows, mel filters, logarithm and DCT."""

from typing import cast

import torch
from torch import Tensor
from torchaudio.functional import create_dct, preemphasis
from torchaudio.transforms import MFCC

from upstander_core.media.audio import SAMPLE_RATE

COEFFICIENT_COUNT = 24
_MEL_BAND_COUNT = 64
_FRAME_LENGTH = 512
_HOP_LENGTH = 256
_PRE_EMPHASIS = 0.97
# A frame is a pause if its power is this far below that of the window's loudest frame.
_PAUSE_THRESHOLD_DB = 35.0

_mfcc_transform = MFCC(
    SAMPLE_RATE,
    COEFFICIENT_COUNT,
    melkwargs={
        "n_fft": _FRAME_LENGTH,
        "hop_length": _HOP_LENGTH,
        "n_mels": _MEL_BAND_COUNT,
        "center": False,
        "window_fn": torch.hamming_window,
    },
)


def compute_active_mfccs(samples: Tensor) -> Tensor:
    """Map `samples` (samples,) to the MFCCs (24, frames) of the frames that are not pauses."""
    power = samples.unfold(0, _FRAME_LENGTH, _HOP_LENGTH).square().mean(1)
    is_active = power >= power.max() * 10 ** (-_PAUSE_THRESHOLD_DB / 10)
    return cast(Tensor, _mfcc_transform(preemphasis(samples, _PRE_EMPHASIS))[:, is_active])


def build_warp_matrices(warp_factors: Tensor) -> Tensor:
    """Return matrices (factors, 24, 24) that apply vocal tract length perturbation to MFCCs."""
    dct = create_dct(COEFFICIENT_COUNT, _MEL_BAND_COUNT, "ortho")
    bands = torch.arange(_MEL_BAND_COUNT)
    source_bands = (warp_factors[:, None] * bands).clamp(max=_MEL_BAND_COUNT - 1)
    interpolation = (1 - (source_bands[..., None] - bands).abs()).clamp(min=0)
    return cast(Tensor, dct.T @ interpolation @ dct)
