"""X-CLIP's vision tower and frame integrator (Ni et al., ECCV 2022).

Attribute names are the checkpoint's tensor names. The output equals that of transformers' model,
but the input is uint8, the patch embedding is a linear layer, and the last layer computes only the
class token. After a change here, raise `CONVERSION_VERSION` in `cpu.py`.
"""

from pathlib import Path
from typing import cast

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

from upstander_ml.encoders.xclip.shapes import (
    EMBEDDING_WIDTH,
    FRAMES_PER_VIEW,
    GRID_SIZE,
    PATCH_SIZE,
)

WIDTH, LAYER_COUNT, HEAD_WIDTH = 768, 12, 64
QUICK_GELU_SCALE = 1.702
PIXEL_MEAN, PIXEL_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (
            nn.Linear(width, width) for _ in range(4)
        )

    def forward(self, tokens: Tensor, query_count: int) -> Tensor:
        """Return the outputs of the first `query_count` tokens, which attend to all tokens."""
        query, key, value = (
            torch.unflatten(projected, 2, (-1, HEAD_WIDTH)).transpose(1, 2)
            for projected in self.project_tokens(tokens, query_count)
        )
        attended = functional.scaled_dot_product_attention(query, key, value)
        return cast(Tensor, self.out_proj(attended.transpose(1, 2).flatten(2)))

    def project_tokens(self, tokens: Tensor, query_count: int) -> tuple[Tensor, Tensor, Tensor]:
        return self.q_proj(tokens[:, :query_count]), self.k_proj(tokens), self.v_proj(tokens)


class Mlp(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, tokens: Tensor) -> Tensor:
        hidden = self.fc1(tokens)
        return cast(Tensor, self.fc2(hidden * torch.sigmoid(QUICK_GELU_SCALE * hidden)))


class Layer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layer_norm1, self.layer_norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.self_attn, self.mlp = Attention(width), Mlp(width)

    def forward(self, tokens: Tensor, output_count: int) -> Tensor:
        """Return the first `output_count` tokens, updated by attention to all tokens."""
        tokens = tokens[:, :output_count] + self.self_attn(
            self._build_attention_input(tokens), output_count
        )
        return cast(Tensor, tokens + self.mlp(self.layer_norm2(tokens)))

    def _build_attention_input(self, tokens: Tensor) -> Tensor:
        return cast(Tensor, self.layer_norm1(tokens))


class CrossFrameLayer(Layer):
    """A layer in which each frame also attends to a message token from all frames of its view."""

    def __init__(self) -> None:
        super().__init__(WIDTH)
        self.message_fc, self.message_ln = nn.Linear(WIDTH, WIDTH), nn.LayerNorm(WIDTH)
        self.message_attn = Attention(WIDTH)

    def _build_attention_input(self, tokens: Tensor) -> Tensor:
        messages = self.message_fc(tokens[:, 0]).reshape(-1, FRAMES_PER_VIEW, WIDTH)
        messages = messages + self.message_attn(self.message_ln(messages), FRAMES_PER_VIEW)
        parts = (tokens, messages.reshape(-1, 1, WIDTH))
        return torch.cat([self.layer_norm1(part) for part in parts], dim=1)


class XClip(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.patch_embedding = nn.Linear(PATCH_SIZE * PATCH_SIZE * 3, WIDTH)
        self.class_embedding = nn.Parameter(torch.zeros(WIDTH))
        self.position_embedding = nn.Embedding(1 + GRID_SIZE * GRID_SIZE, WIDTH)
        self.pre_layernorm, self.post_layernorm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.layers = nn.ModuleList(CrossFrameLayer() for _ in range(LAYER_COUNT))
        self.visual_projection = nn.Linear(WIDTH, EMBEDDING_WIDTH, bias=False)
        self.frame_embedding = nn.Parameter(torch.zeros(1, FRAMES_PER_VIEW, EMBEDDING_WIDTH))
        self.integrator = Layer(EMBEDDING_WIDTH)

    def forward(self, views: Tensor) -> Tensor:
        """Map uint8 RGB views, (views, 4, 224, 224, 3), to embeddings, (views, 512)."""
        patches = views.reshape(-1, GRID_SIZE, PATCH_SIZE, GRID_SIZE, PATCH_SIZE * 3).transpose(
            2, 3
        )
        positions = self.position_embedding.weight
        pixels = (
            patches.reshape(-1, GRID_SIZE * GRID_SIZE, PATCH_SIZE * PATCH_SIZE * 3).to(
                positions.dtype
            )
            / 255
        )
        tokens = self.patch_embedding(pixels) + positions[1:]
        class_token = self.class_embedding + positions[0]
        tokens = self.pre_layernorm(
            torch.cat([class_token.expand(tokens.shape[0], 1, -1), tokens], 1)
        )
        for depth, layer in enumerate(self.layers, start=1):
            tokens = layer(tokens, 1 if depth == LAYER_COUNT else 1 + GRID_SIZE * GRID_SIZE)
        frames = self.visual_projection(self.post_layernorm(tokens[:, 0]))
        frames = frames.reshape(-1, FRAMES_PER_VIEW, EMBEDDING_WIDTH)
        integrated = self.integrator(frames + self.frame_embedding, FRAMES_PER_VIEW) + frames
        # The integrator's output aligns better with text; the frame mean retains more detail.
        return functional.normalize(integrated.mean(1)) + functional.normalize(frames.mean(1))


_TENSOR_PREFIX_MAP = {
    "vision_model.embeddings.": "",
    "vision_model.encoder.": "",
    "vision_model.": "",
    "visual_projection.": "visual_projection.",
    "mit.encoder.layers.0.": "integrator.",
    "mit.position_embedding": "frame_embedding",
}


def load_network(checkpoint: Path) -> XClip:
    weights = {}
    with safe_open(checkpoint, framework="pt") as file:
        for name in file.keys():  # noqa: SIM118 (not a mapping)
            prefix = next(
                (prefix for prefix in _TENSOR_PREFIX_MAP if name.startswith(prefix)), None
            )
            if prefix and not name.endswith("position_ids"):
                weights[_TENSOR_PREFIX_MAP[prefix] + name.removeprefix(prefix)] = file.get_tensor(
                    name
                )
    # Pixel normalisation is linear, so it folds into the first layer.
    kernel = weights["patch_embedding.weight"].permute(0, 2, 3, 1) / torch.tensor(PIXEL_STD)
    weights["patch_embedding.weight"] = kernel.flatten(1)
    weights["patch_embedding.bias"] = -(kernel * torch.tensor(PIXEL_MEAN)).sum((1, 2, 3))
    # The checkpoint has 8 frame positions, so each of the 4 here is the mean of two.
    positions = weights["frame_embedding"].view(1, FRAMES_PER_VIEW, -1, EMBEDDING_WIDTH)
    weights["frame_embedding"] = positions.mean(2)
    with torch.device("meta"):
        network = XClip()
    network.load_state_dict(weights, assign=True)
    return network.eval().requires_grad_(False)
