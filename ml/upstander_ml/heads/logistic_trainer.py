"""Loads and adapts heads that have a logistic regression term."""

from pathlib import Path
from typing import ClassVar, cast

import numpy as np
from pydantic import PositiveFloat

from upstander_core.config.settings import Settings
from upstander_core.media.arrays import FloatArray
from upstander_ml.heads.head import Head, check_field_length
from upstander_ml.heads.logistic import LogisticHead
from upstander_ml.heads.trainer import Samples, Trainer

WEIGHT_DECIMALS = 6


class StandardizedFeatures:
    """The features of every proposal in `samples`, with mean 0 and standard deviation `scales`.

    `values` has shape (proposals, features). `proposals` contains the same rows, unstandardised.
    """

    def __init__(self, samples: Samples, scales: FloatArray) -> None:
        self.proposals = [proposal for window in samples.windows for proposal in window]
        features = np.array(self.proposals, np.float32)
        self._mean, self._divisor = features.mean(0), (features.std(0) + 1e-6) / scales
        self.values = ((features - self._mean) / self._divisor).astype(np.float32)

    def unstandardize_weights(self, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Convert `weights` (..., features) to equivalent weights and biases for raw features."""
        raw_weights = (weights / self._divisor).round(WEIGHT_DECIMALS)
        return raw_weights, -(raw_weights @ self._mean)


class LogisticTrainer(Trainer):
    supports_adaptation: ClassVar[bool] = True
    head_class: ClassVar[type[LogisticHead]] = LogisticHead
    # The relative standard deviation of each standardised feature. A feature with a larger scale
    # is regularised less.
    feature_scales: ClassVar[FloatArray]

    # The inverse strength of the L2 penalty, like `C` in scikit-learn.
    c: PositiveFloat = 0.002

    @classmethod
    def load_head(cls, path: Path, settings: Settings) -> LogisticHead:
        head = cls.head_class.read_file(path)
        check_field_length("weights", head.weights, len(cls.feature_scales))
        return head

    def adapt_head(self, samples: Samples, initial_head: Head) -> Head:
        """Update only `weights` and `bias`, with an L2 penalty on the change in `weights`."""
        import torch

        from upstander_ml.heads.multiple_instance import minimize_loss

        initial_head = cast(LogisticHead, initial_head)
        features = self.standardize_features(samples)
        values = torch.from_numpy(features.values)
        initial_logits = torch.from_numpy(initial_head.compute_logits(features.proposals))
        parameters, bias_update = minimize_loss(
            lambda update: initial_logits + values @ update, self.feature_scales.shape, samples
        )
        weight_update, offset = features.unstandardize_weights(parameters)
        updated_fields = {
            "bias": round(float(initial_head.bias + bias_update + offset), WEIGHT_DECIMALS),
            "weights": (initial_head.weights + weight_update).round(WEIGHT_DECIMALS).tolist(),
        }
        return type(initial_head).model_validate(initial_head.model_dump() | updated_fields)

    def standardize_features(self, samples: Samples) -> StandardizedFeatures:
        """Scale the features so that an L2 penalty of strength 1 acts as one of 1 / `c`."""
        return StandardizedFeatures(samples, self.feature_scales * self.c**0.5)
