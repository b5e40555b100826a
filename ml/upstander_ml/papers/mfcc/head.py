"""The trained MFCC-CNN as a head."""

from collections.abc import Sequence

import numpy as np
import torch
from pydantic import PrivateAttr
from torch import Tensor

from upstander_core.media.arrays import FloatArray
from upstander_ml.encoders.torch_threads import limit_to_one_thread
from upstander_ml.heads.network_head import NetworkHead
from upstander_ml.papers.mfcc.network import MfccCnn

CROP_FRAME_COUNT = 64


class MfccHead(NetworkHead):
    _network: MfccCnn = PrivateAttr()

    def model_post_init(self, _: object) -> None:
        self._network = self.load_network(MfccCnn)

    @torch.inference_mode()
    def compute_logits(self, proposals: Sequence[FloatArray]) -> FloatArray:
        sequences = (repeat_to_crop_length(torch.from_numpy(mfccs)) for mfccs in proposals)
        with limit_to_one_thread():
            return np.array([self._network(mfccs[None]).item() for mfccs in sequences])


def repeat_to_crop_length(mfccs: Tensor) -> Tensor:
    """Repeat `mfccs` (24, frames) along time if they are shorter than a training crop.

    The zero padding of the convolutions then has no more influence than it had in training.
    """
    frame_count = mfccs.shape[1]
    return mfccs[:, torch.arange(max(frame_count, CROP_FRAME_COUNT)) % frame_count]
