"""Loads a user's C3D checkpoint, pretrained on Sports-1M, into the backbone.

The tensor names are from the c3d-pytorch and MMAction2 sources. The loader has not been tested with
a real checkpoint.
"""

from pathlib import Path

import torch
from torch import Tensor, nn

from upstander_core.schemas.errors import SetupError
from upstander_ml.papers.c3d.network import C3d

_STAGE_3_TO_5 = ("conv3a", "conv3b", "conv4a", "conv4b", "conv5a", "conv5b")
# The layer names of each implementation, with the RGB mean that it subtracts from the pixels.
_PIXEL_MEAN_BY_LAYER_NAMES = {
    ("conv1", "conv2", *_STAGE_3_TO_5, "fc6"): (0, 0, 0),
    (*(f"{name}.conv" for name in ("conv1a", "conv2a", *_STAGE_3_TO_5)), "fc6"): (104, 117, 128),
}


@torch.no_grad()
def load_sports1m(path: Path) -> C3d:
    """Return a full-width network with the checkpoint's backbone and an untrained classifier."""
    tensors = _read_tensors(path)
    layer_names = next(
        (names for names in _PIXEL_MEAN_BY_LAYER_NAMES if f"{names[0]}.weight" in tensors), None
    )
    if layer_names is None:
        raise SetupError(f"{path} is not a C3D checkpoint: it has no layer conv1 or conv1a.")
    network = C3d().eval()
    layers = (layer for layer in network.tower if isinstance(layer, nn.Conv3d | nn.Linear))
    for layer_name, layer in zip(layer_names, layers, strict=True):
        for name, parameter in layer.named_parameters(prefix=layer_name):
            tensor = tensors.get(name)
            if tensor is None or tensor.shape != parameter.shape or not tensor.isfinite().all():
                raise SetupError(
                    f"{path} has no finite tensor {name} with shape {list(parameter.shape)}."
                )
            parameter.copy_(tensor)
    network.pixel_mean.copy_(torch.tensor(_PIXEL_MEAN_BY_LAYER_NAMES[layer_names]))
    network.pixel_spread.fill_(1)
    for module in network.tower:
        # The checkpoint has no batch normalisation, so these layers must be the identity.
        if isinstance(module, nn.BatchNorm3d) and module.running_var is not None:
            module.running_var.fill_(1 - module.eps)
    return network


def _read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        # `weights_only` allows only tensors and containers. Other pickled objects could run code.
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        return {
            name.removeprefix("module.").removeprefix("backbone."): value
            for name, value in checkpoint.get("state_dict", checkpoint).items()
            if isinstance(value, Tensor)
        }
    except Exception as error:
        # torch raises many exception types. Their text is omitted: it recommends an unsafe load.
        raise SetupError(
            f"{path} is not a PyTorch file of plain tensors ({type(error).__name__}). A file that"
            " is damaged or contains code is not loaded."
        ) from error
