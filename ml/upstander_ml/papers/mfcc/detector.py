"""The MFCC-CNN detector, whose features are the MFCCs of each window with audio activity."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from upstander_core.media.arrays import FloatArray
from upstander_ml.papers.encoderless import EncoderlessDetector
from upstander_ml.papers.mfcc.trainer import MfccTrainer
from upstander_ml.proposals.audio_augmentation import add_reverberation_and_noise, perturb_speed
from upstander_ml.proposals.audio_windows import (
    read_audio_proposals,
    read_augmented_audio_proposals,
)


class MfccDetector(EncoderlessDetector):
    name = "mfcc-cnn-1"
    shipped_head_path = Path(__file__).with_name("mfcc-cnn.safetensors")
    trainer = MfccTrainer
    read_proposals = staticmethod(read_audio_proposals)
    read_augmented = staticmethod(
        partial(read_augmented_audio_proposals, (add_reverberation_and_noise, perturb_speed))
    )

    def compute_features(self, batch: Sequence[FloatArray]) -> Sequence[FloatArray]:
        # torch takes seconds to import, so it is imported on first use.
        import torch

        from upstander_ml.encoders.torch_threads import limit_to_one_thread
        from upstander_ml.papers.mfcc.coefficients import compute_active_mfccs

        with limit_to_one_thread():
            return [compute_active_mfccs(torch.from_numpy(samples)).numpy() for samples in batch]
