"""The Whisper head: a logistic regression term plus a network with one hidden layer.

A linear function alone does not separate angry shouts from cheering and machine noise.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import model_validator

from upstander_core.media.arrays import FloatArray
from upstander_ml.heads.head import check_field_length
from upstander_ml.heads.logistic import LogisticHead


class WhisperHead(LogisticHead):
    """`hidden_weights` has shape (units, features). A migrated head has 0 hidden units."""

    hidden_weights: tuple[tuple[float, ...], ...]
    hidden_biases: tuple[float, ...]
    hidden_outputs: tuple[float, ...]

    @model_validator(mode="after")
    def _validate_hidden_layer(self) -> Self:
        check_field_length("hidden_biases", self.hidden_biases, len(self.hidden_weights))
        check_field_length("hidden_outputs", self.hidden_outputs, len(self.hidden_weights))
        for index, row in enumerate(self.hidden_weights):
            check_field_length(f"hidden_weights[{index}]", row, len(self.weights))
        return self

    @cached_property
    def _hidden_matrix(self) -> FloatArray:
        return np.array(self.hidden_weights, np.float32).reshape(-1, len(self.weights)).T

    def compute_logits(self, proposals: Sequence[FloatArray]) -> FloatArray:
        activations = np.maximum(np.array(proposals) @ self._hidden_matrix + self.hidden_biases, 0)
        return np.asarray(super().compute_logits(proposals) + activations @ self.hidden_outputs)
