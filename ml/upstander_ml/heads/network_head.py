"""A head that is a whole neural network.

It is stored as one safetensors file, with the fields other than `tensors` in the file's metadata.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import torch
from pydantic import Field, field_validator
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from torch import nn

from upstander_core.media.arrays import FloatArray
from upstander_ml.heads.head import Head

_Network = TypeVar("_Network", bound=nn.Module)


class NetworkHead(Head):
    tensors: dict[str, Any] = Field(exclude=True, repr=False, description="NumPy arrays by name.")

    @field_validator("tensors")
    @classmethod
    def _validate_tensors_are_finite(cls, tensors: dict[str, Any]) -> dict[str, Any]:
        for name, tensor in tensors.items():
            if not np.isfinite(tensor).all():
                raise ValueError(f"tensor {name} contains NaN or infinite values")
        return tensors

    def load_network(self, create_network: Callable[[], _Network]) -> _Network:
        """Return the network in evaluation mode, with `tensors` as its state."""
        # The meta device skips the allocation and initialisation of weights that are replaced.
        with torch.device("meta"):
            network = create_network()
        self._check_tensor_shapes(network)
        state = {name: torch.from_numpy(tensor) for name, tensor in self.tensors.items()}
        network.load_state_dict(state, assign=True)
        return network.eval()

    def to_bytes(self) -> bytes:
        contiguous_tensors = {
            name: np.require(tensor, requirements="C") for name, tensor in self.tensors.items()
        }
        return save(contiguous_tensors, {"head": self.model_dump_json()})

    @classmethod
    def read_file(cls, path: Path) -> Self:
        try:
            with safe_open(path, framework="numpy") as file:
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                fields = json.loads((file.metadata() or {}).get("head", "{}"))
        except (SafetensorError, TypeError) as error:
            raise ValueError(str(error)) from error
        return cls.model_validate(fields | {"tensors": tensors})

    def _check_tensor_shapes(self, network: nn.Module) -> None:
        expected = {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
        actual = {name: tensor.shape for name, tensor in self.tensors.items()}
        for name in expected | actual:
            if actual.get(name) != expected.get(name):
                raise ValueError(
                    f"tensor {name} has shape {actual.get(name)}, expected {expected.get(name)}"
                )


def export_tensors(network: nn.Module) -> dict[str, FloatArray]:
    """Return the state of `network` as the value of `NetworkHead.tensors`."""
    return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
