"""Dynamic int8 quantisation of the linear layers, with one activation scale for each token.

It needs no calibration data, and a view's embedding does not depend on the rest of its batch.
After a change here, raise `CONVERSION_VERSION` in `cpu.py`.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from upstander_ml.encoders.xclip.network import XClip

# CPUs without VNNI add pairs of products in 16 bits, which full 8-bit weights would overflow.
_MAX_WEIGHT_LEVEL = 63
# The minimum of the activation function before `fc2`. Subtracting it makes the input unsigned.
_MIN_ACTIVATION = -0.17


class Int8Linear(nn.Module):
    """A linear layer in the fake-quantise operators that OpenVINO compiles to int8 kernels."""

    def __init__(self, linear: nn.Linear, unsigned: bool) -> None:
        super().__init__()
        self.unsigned = unsigned
        self.levels, self.scales = _quantize_weight(linear.weight)
        self.bias, self.row_sums = linear.bias.detach(), (self.levels * self.scales).sum(1)
        if unsigned:
            self.bias = self.bias + _MIN_ACTIVATION * self.row_sums

    def forward(self, tokens: Tensor) -> Tensor:
        if self.unsigned:
            tokens = tokens - _MIN_ACTIVATION
        token_scale = tokens.abs().amax(-1, keepdim=True) + 1e-6
        return self._multiply_weights(tokens / token_scale) * token_scale + self.bias

    def _multiply_weights(self, scaled: Tensor) -> Tensor:
        low, high = (0, 255) if self.unsigned else (-128, 127)
        rounded = torch.fake_quantize_per_tensor_affine(scaled, 1 / high, 0, low, high)
        return functional.linear(rounded, self.levels.float() * self.scales)


class Int8Convolution(Int8Linear):
    """The same layer as a 1 x 1 convolution, which is twice as fast on a CPU without VNNI."""

    def _multiply_weights(self, scaled: Tensor) -> Tensor:
        # That kernel halves the weights if the input is signed, so the input is offset above zero.
        offset, high = (0.0, 255) if self.unsigned else (128 / 127, 127)
        rounded = torch.fake_quantize_per_tensor_affine(scaled + offset, 1 / high, 0, 0, 255)
        rounded = rounded.reshape(1, 1, -1, scaled.shape[-1]).permute(0, 3, 1, 2)
        kernel = (self.levels.float() * self.scales)[:, :, None, None]
        product = functional.conv2d(rounded, kernel).permute(0, 2, 3, 1)
        return product.reshape(*scaled.shape[:-1], -1) - offset * self.row_sums


def quantize_network(network: XClip) -> XClip:
    features = torch.cpu.get_capabilities()
    lacks_vnni = features.get("avx2") and not (
        features.get("avx_vnni") or features.get("avx512_vnni")
    )
    layer_class = Int8Convolution if lacks_vnni else Int8Linear
    for name, linear in _list_quantizable_layers(network):
        network.set_submodule(name, layer_class(linear, name.endswith(("fc2", "patch_embedding"))))
    return network


def round_weights(network: XClip) -> XClip:
    """Round the weights as int8 does, because the heads were trained on int8 features."""
    for _, linear in _list_quantizable_layers(network):
        levels, scales = _quantize_weight(linear.weight)
        linear.weight.copy_(levels * scales)
    return network


def _list_quantizable_layers(network: XClip) -> list[tuple[str, nn.Linear]]:
    return [
        (name, module)
        for name, module in network.named_modules()
        if isinstance(module, nn.Linear) and name.startswith(("layers", "patch_embedding"))
    ]


def _quantize_weight(weight: Tensor) -> tuple[Tensor, Tensor]:
    scales = weight.abs().amax(1, keepdim=True).clamp(min=1e-8) / _MAX_WEIGHT_LEVEL
    return (weight / scales).round().to(torch.int8), scales
