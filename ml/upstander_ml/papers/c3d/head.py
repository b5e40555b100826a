"""The trained C3D network as a head."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from pydantic import Field, PrivateAttr

from upstander_core.media.arrays import FloatArray
from upstander_ml.heads.network_head import NetworkHead
from upstander_ml.papers.c3d.network import C3d


class C3dHead(NetworkHead):
    width: float = Field(gt=0, le=1)
    _network: C3d = PrivateAttr()

    def load_on_device(self, device: str) -> Self:
        """Build the network on `device`. This must precede `compute_logits`."""
        self._network = self.load_network(lambda: C3d(self.width)).to(device)
        return self

    @torch.inference_mode()
    def compute_logits(self, proposals: Sequence[FloatArray]) -> FloatArray:
        units = torch.from_numpy(np.array(proposals)).to(self._network.pixel_mean.device)
        nonviolent_logits, violent_logits = self._network(units).T
        return np.asarray((violent_logits - nonviolent_logits).cpu(), float)
