"""Sections 4.2 and 5.1: the second layer, an SVM that is stored as plain numbers."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from upstander_core.media.arrays import FloatArray
from upstander_ml.heads.head import FrozenModel, check_field_length
from upstander_ml.papers.dtsvm.features import FEATURE_NAMES, apply_log_transform
from upstander_ml.papers.dtsvm.tree import FeatureName

Kernel = Literal["linear", "poly", "rbf", "sigmoid"]


def compute_kernel_matrix(rows: FloatArray, columns: FloatArray, kernel: Kernel) -> FloatArray:
    """Map `rows` (m, features) and `columns` (n, features) to kernel values (m, n)."""
    # scikit-learn is slow to import.
    from sklearn.metrics.pairwise import pairwise_kernels

    return np.asarray(pairwise_kernels(rows, columns, kernel, filter_params=True, coef0=0))


class Svm(FrozenModel):
    kernel: Kernel
    features: tuple[FeatureName, ...]
    means: tuple[float, ...]
    deviations: tuple[PositiveFloat, ...]
    bias: float
    coefficients: tuple[float, ...] = Field(min_length=1)
    support_vectors: tuple[tuple[float, ...], ...]

    @model_validator(mode="after")
    def _validate_lengths(self) -> Self:
        check_field_length("means", self.means, len(self.features))
        check_field_length("deviations", self.deviations, len(self.features))
        check_field_length("support_vectors", self.support_vectors, len(self.coefficients))
        for index, vector in enumerate(self.support_vectors):
            check_field_length(f"support_vectors[{index}]", vector, len(self.features))
        return self

    @cached_property
    def _support_matrix(self) -> FloatArray:
        return np.array(self.support_vectors)

    def compute_margins(self, features: FloatArray) -> FloatArray:
        """Map `features` (windows, len(FEATURE_NAMES)) to margins. Positive means violent."""
        columns = [FEATURE_NAMES.index(name) for name in self.features]
        # Equation 4.
        z_scores = (apply_log_transform(features[:, columns]) - self.means) / self.deviations
        kernel_matrix = compute_kernel_matrix(z_scores, self._support_matrix, self.kernel)
        return kernel_matrix @ self.coefficients + self.bias
