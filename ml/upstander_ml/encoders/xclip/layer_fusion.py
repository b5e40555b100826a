"""Equivalent forms of X-CLIP's layers that read and write less GPU memory."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from upstander_ml.encoders.xclip.network import QUICK_GELU_SCALE, Attention, Mlp, XClip


class FusedMlp(nn.Module):
    """Runs x * sigmoid(s * x) as silu(s * x) / s, with s folded into the linear layers."""

    def __init__(self, mlp: Mlp) -> None:
        super().__init__()
        self.fc1, self.fc2 = mlp.fc1, mlp.fc2
        self.fc1.weight.mul_(QUICK_GELU_SCALE)
        self.fc1.bias.mul_(QUICK_GELU_SCALE)
        self.fc2.weight.div_(QUICK_GELU_SCALE)

    def forward(self, tokens: Tensor) -> Tensor:
        return cast(Tensor, self.fc2(functional.silu(self.fc1(tokens), inplace=True)))


class FusedAttention(Attention):
    """Computes the query, key and value projections in one matrix product."""

    def __init__(self, attention: Attention) -> None:
        nn.Module.__init__(self)
        projections = attention.q_proj, attention.k_proj, attention.v_proj
        self.weight = nn.Buffer(torch.cat([projection.weight for projection in projections]))
        self.bias = nn.Buffer(torch.cat([projection.bias for projection in projections]))
        self.out_proj = attention.out_proj

    def project_tokens(self, tokens: Tensor, query_count: int) -> tuple[Tensor, Tensor, Tensor]:
        query, key, value = functional.linear(tokens, self.weight, self.bias).chunk(3, dim=-1)
        return query[:, :query_count], key, value


def fuse_layers(network: XClip) -> XClip:
    """Replace every MLP and attention module of `network`, in place."""
    for name, module in list(network.named_modules()):
        if isinstance(module, Mlp):
            network.set_submodule(name, FusedMlp(module))
        elif isinstance(module, Attention):
            network.set_submodule(name, FusedAttention(module))
    return network
