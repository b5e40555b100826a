"""A logistic regression head, for detectors whose features come from a pretrained encoder."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from upstander_core.media.arrays import FloatArray
from upstander_ml.heads.head import Head


class LogisticHead(Head):
    bias: float
    weights: tuple[float, ...]

    @cached_property
    def _weight_vector(self) -> FloatArray:
        return np.array(self.weights)

    def compute_logits(self, proposals: Sequence[FloatArray]) -> FloatArray:
        return np.array(proposals) @ self._weight_vector + self.bias
