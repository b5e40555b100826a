"""Section 3.2.2: six padded convolutions, two pooling layers, dropout and one output.

The paper gives the layer sizes in a figure that was not available. The convolutions run along time.
Attribute names are tensor keys in head files, so they must not change.
"""

from typing import cast

import torch
from torch import Tensor, nn

from upstander_ml.papers.mfcc.coefficients import COEFFICIENT_COUNT

_CHANNEL_COUNT = 64
_KERNEL_SIZE = 5
_CONVOLUTION_COUNT = 6
_POOLED_LAYER_NUMBERS = (2, 4)


class MfccCnn(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.zeros(COEFFICIENT_COUNT, 1))
        self.spread = nn.Buffer(torch.ones(COEFFICIENT_COUNT, 1))
        self.layers = nn.Sequential()
        for layer_number in range(1, _CONVOLUTION_COUNT + 1):
            input_channels = COEFFICIENT_COUNT if layer_number == 1 else _CHANNEL_COUNT
            convolution = nn.Conv1d(input_channels, _CHANNEL_COUNT, _KERNEL_SIZE, padding="same")
            self.layers.extend([convolution, nn.BatchNorm1d(_CHANNEL_COUNT), nn.ReLU()])
            if layer_number in _POOLED_LAYER_NUMBERS:
                self.layers.extend([nn.MaxPool1d(2, ceil_mode=True), nn.Dropout(0.1)])
        # The paper flattens here. A mean over time accepts inputs of any length.
        self.layers.extend(
            [nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Dropout(0.3), nn.Linear(_CHANNEL_COUNT, 1)]
        )

    def forward(self, coefficients: Tensor) -> Tensor:
        """Map `coefficients` (batch, 24, frames) to logits (batch, 1)."""
        return cast(Tensor, self.layers((coefficients - self.mean) / self.spread))
