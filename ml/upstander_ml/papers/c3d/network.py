"""The C3D backbone up to its 4096 features (section 3.1.2), and the classifier (section 3.1.3).

The paper counts four pooling layers. This network has five, like the original (Tran et al., 2015).
Attribute names are tensor keys in head files, so they must not change.
"""

from typing import cast

import torch
from torch import Tensor, nn

_STAGE_CHANNELS = ((64,), (128,), (256, 256), (512, 512), (512, 512))
_FEATURE_COUNT = 4096
_HIDDEN_SIZES = (512, 32)
_POOLED_CELL_COUNT = 4 * 4
_DROPOUT = 0.5


class C3d(nn.Module):
    def __init__(self, width: float = 1.0) -> None:
        """`width` multiplies the channel and feature counts. 1 gives the paper's sizes."""
        super().__init__()
        self.pixel_mean = nn.Buffer(torch.full([3], 127.5))
        self.pixel_spread = nn.Buffer(torch.full([3], 127.5))
        self.tower = _build_backbone(width)
        first_size, second_size = _HIDDEN_SIZES
        self.classifier = nn.Sequential(
            nn.Linear(round(_FEATURE_COUNT * width), first_size),
            nn.ReLU(),
            nn.Dropout(_DROPOUT),
            nn.Linear(first_size, second_size),
            nn.ReLU(),
            nn.Dropout(_DROPOUT),
            nn.Linear(second_size, 2),
        )

    def compute_features(self, units: Tensor) -> Tensor:
        """Map uint8 RGB `units` (batch, 16, 112, 112, 3) to features (batch, 4096 * width)."""
        pixels = (units - self.pixel_mean) / self.pixel_spread
        return cast(Tensor, self.tower(pixels.permute(0, 4, 1, 2, 3)))

    def forward(self, units: Tensor) -> Tensor:
        """Return the non-violent and the violent logit, with shape (batch, 2)."""
        return cast(Tensor, self.classifier(self.compute_features(units)))


def _build_backbone(width: float) -> nn.Sequential:
    backbone, channels = nn.Sequential(), 3
    for stage_number, stage_channels in enumerate(_STAGE_CHANNELS, start=1):
        for full_width_channels in stage_channels:
            input_channels, channels = channels, round(full_width_channels * width)
            convolution = nn.Conv3d(input_channels, channels, 3, padding=1)
            # The paper has no batch normalisation, presumably because its backbone was pretrained.
            backbone.extend([convolution, nn.BatchNorm3d(channels), nn.ReLU()])
        kernel_size = (1, 2, 2) if stage_number == 1 else (2, 2, 2)
        padding = (0, 1, 1) if stage_number == len(_STAGE_CHANNELS) else 0
        backbone.append(nn.MaxPool3d(kernel_size, padding=padding))
    feature_layer = nn.Linear(channels * _POOLED_CELL_COUNT, round(_FEATURE_COUNT * width))
    return backbone.extend([nn.Flatten(), feature_layer, nn.ReLU()])
