"""Trains the hidden layer of the Whisper head. The logistic weights stay 0 until adaptation."""

from typing import ClassVar

import numpy as np
from pydantic import PositiveFloat

from upstander_core.config.settings import Settings
from upstander_core.media.arrays import FloatArray
from upstander_ml.encoders.whisper.shapes import FEATURE_COUNT
from upstander_ml.heads.logistic import LogisticHead
from upstander_ml.heads.logistic_trainer import LogisticTrainer
from upstander_ml.heads.trainer import Samples
from upstander_ml.heads.whisper.head import WhisperHead

_HIDDEN_UNIT_COUNT = 32
_STEP_COUNT = 1200
_BATCH_SIZE = 64
_LEARNING_RATE = 1e-3
_HIDDEN_DECIMALS = 4


class WhisperTrainer(LogisticTrainer):
    head_class: ClassVar[type[LogisticHead]] = WhisperHead
    feature_scales: ClassVar[FloatArray] = np.ones(FEATURE_COUNT)

    # With 1, the audio of video clips lowers the threshold until happy voices are flagged.
    calm_per_fight: PositiveFloat = 1.25

    def train_head(self, samples: Samples, settings: Settings) -> WhisperHead:
        import torch
        from torch import nn

        from upstander_ml.heads.network_training import train_binary_classifier

        features = np.array(samples.primary_proposals, np.float32)
        mean, std = features.mean(0), features.std(0) + 1e-3
        standardized = torch.from_numpy((features - mean) / std)
        torch.manual_seed(0)
        hidden_layer = nn.Linear(len(mean), _HIDDEN_UNIT_COUNT)
        output_layer = nn.Linear(_HIDDEN_UNIT_COUNT, 1)
        train_binary_classifier(
            nn.Sequential(nn.Dropout(0.3), hidden_layer, nn.ReLU(), nn.Dropout(0.2), output_layer),
            lambda indices: standardized[indices],
            samples,
            _STEP_COUNT,
            _BATCH_SIZE,
            _LEARNING_RATE,
        )
        # The stored layer includes the standardisation, so the head takes raw features.
        hidden_weights = (hidden_layer.weight.double().numpy() / std).round(_HIDDEN_DECIMALS)
        hidden_biases = (hidden_layer.bias.numpy() - hidden_weights @ mean).round(_HIDDEN_DECIMALS)
        return WhisperHead(
            bias=output_layer.bias.item(),
            weights=(0.0,) * len(mean),
            hidden_weights=hidden_weights.tolist(),
            hidden_biases=hidden_biases.tolist(),
            hidden_outputs=tuple(output_layer.weight[0].tolist()),
        )
