"""Whisper-tiny's encoder (Radford et al., 2022), run on 2 s of audio without padding to 30 s.

Attribute names are the checkpoint's tensor names.
"""

from pathlib import Path
from typing import cast

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional
from torchaudio.transforms import MelSpectrogram

from upstander_core.media.audio import SAMPLE_RATE
from upstander_ml.encoders.whisper.shapes import HEAD_COUNT, LAYER_COUNT, MEL_BIN_COUNT, WIDTH


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.k_proj = nn.Linear(WIDTH, WIDTH, bias=False)
        self.q_proj, self.v_proj, self.out_proj = (nn.Linear(WIDTH, WIDTH) for _ in range(3))

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = (
            project(tokens).unflatten(2, (HEAD_COUNT, -1)).transpose(1, 2)
            for project in (self.q_proj, self.k_proj, self.v_proj)
        )
        attended = functional.scaled_dot_product_attention(query, key, value)
        return cast(Tensor, self.out_proj(attended.transpose(1, 2).flatten(2)))


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.self_attn = Attention()
        self.self_attn_layer_norm, self.final_layer_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.fc1, self.fc2 = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.self_attn(self.self_attn_layer_norm(tokens))
        hidden = functional.gelu(self.fc1(self.final_layer_norm(tokens)))
        return cast(Tensor, tokens + self.fc2(hidden))


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv1d(MEL_BIN_COUNT, WIDTH, 3, padding=1)
        self.conv2 = nn.Conv1d(WIDTH, WIDTH, 3, stride=2, padding=1)
        self.embed_positions = nn.Embedding(1500, WIDTH)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYER_COUNT))

    def forward(self, log_mels: Tensor) -> Tensor:
        """Map (windows, 80, frames) to (windows, 10, 384): 5 means, then 5 standard deviations."""
        stem = functional.gelu(self.conv2(functional.gelu(self.conv1(log_mels)))).transpose(1, 2)
        tokens, outputs = stem + self.embed_positions.weight[: stem.shape[1]], []
        for layer in self.layers:
            outputs.append(tokens := layer(tokens))
        deviations, means = torch.std_mean(torch.stack([*outputs, stem], dim=1), dim=2)
        return torch.cat([means, deviations], dim=1)


class LogMels(nn.Module):
    """Whisper's front end, which maps (windows, samples) to (windows, 80, frames)."""

    def __init__(self) -> None:
        super().__init__()
        self.mels = MelSpectrogram(
            SAMPLE_RATE,
            n_fft=400,
            hop_length=160,
            n_mels=MEL_BIN_COUNT,
            norm="slaney",
            mel_scale="slaney",
        )

    def forward(self, samples: Tensor) -> Tensor:
        log_mels = self.mels(samples)[..., :-1].clamp(min=1e-10).log10()
        return (torch.maximum(log_mels, log_mels.amax((1, 2), keepdim=True) - 8) + 4) / 4


def load_encoder(checkpoint: Path) -> Encoder:
    with torch.device("meta"):
        encoder = Encoder()
    with safe_open(checkpoint, framework="pt") as file:
        weights = {name: file.get_tensor(f"model.encoder.{name}") for name in encoder.state_dict()}
    encoder.load_state_dict(weights, assign=True)
    return encoder.eval().requires_grad_(False)
