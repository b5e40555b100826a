"""Trains the MFCC-CNN on random, augmented crops."""

import numpy as np
import torch
from torch import Tensor

from upstander_ml.heads.network_head import export_tensors
from upstander_ml.heads.network_training import train_binary_classifier
from upstander_ml.heads.trainer import Samples
from upstander_ml.papers.mfcc.coefficients import build_warp_matrices
from upstander_ml.papers.mfcc.head import CROP_FRAME_COUNT, MfccHead, repeat_to_crop_length
from upstander_ml.papers.mfcc.network import MfccCnn

_BATCH_SIZE = 32
_LEARNING_RATE = 3e-3
# A frequency warp simulates another vocal tract, and a cepstral offset another microphone. Without
# them, a network that is trained on few speakers learns to identify the speaker.
_MAX_LOG_WARP = 0.15
_RELATIVE_OFFSET_STD = 0.15


def train_head(samples: Samples, step_count: int) -> MfccHead:
    torch.manual_seed(0)
    sequences = [torch.from_numpy(mfccs) for mfccs in samples.primary_proposals]
    network, all_frames = MfccCnn(), np.hstack(samples.primary_proposals)
    network.mean.copy_(torch.from_numpy(all_frames.mean(1, keepdims=True)))
    network.spread.copy_(torch.from_numpy(all_frames.std(1, keepdims=True) + 1e-3))
    warp_matrices = build_warp_matrices(torch.linspace(-_MAX_LOG_WARP, _MAX_LOG_WARP, 21).exp())

    def sample_inputs(indices: Tensor) -> Tensor:
        crops = torch.stack([_sample_crop(sequences[index]) for index in indices.tolist()])
        noise = torch.randn(len(indices), *network.spread.shape)
        offsets = _RELATIVE_OFFSET_STD * network.spread * noise
        return warp_matrices[torch.randint(len(warp_matrices), indices.shape)] @ crops + offsets

    train_binary_classifier(
        network, sample_inputs, samples, step_count, _BATCH_SIZE, _LEARNING_RATE
    )
    return MfccHead(tensors=export_tensors(network))


def _sample_crop(mfccs: Tensor) -> Tensor:
    mfccs = repeat_to_crop_length(mfccs)
    start = int(torch.randint(mfccs.shape[1] - CROP_FRAME_COUNT + 1, ()))
    return mfccs[:, start : start + CROP_FRAME_COUNT]
