"""Fits the SVM in the paper's order: z-scores, Relief-F, kernel selection, wrapper selection."""

from collections.abc import Sequence
from functools import partial
from typing import get_args

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from upstander_core.media.arrays import FloatArray
from upstander_ml.heads.trainer import Samples
from upstander_ml.papers.dtsvm.features import FEATURE_NAMES, apply_log_transform
from upstander_ml.papers.dtsvm.selection import compute_relief_f_weights, select_features_by_wrapper
from upstander_ml.papers.dtsvm.svm import Kernel, Svm, compute_kernel_matrix

_SUPPORT_VECTOR_DECIMALS = 4
_COEFFICIENT_DECIMALS = 8
# A feature with a smaller gain probably only identifies some of the scenes.
_MIN_AUC_GAIN = 0.003


def fit_svm(
    samples: Samples,
    feature_names: Sequence[str],
    kernel: Kernel | None,
    select_features: bool,
    c: float,
) -> Svm:
    """Fit the SVM. If `kernel` is None, use the kernel with the highest cross-validated AUC."""
    features = apply_log_transform(np.array(samples.primary_proposals))
    scaler = StandardScaler().fit(features)
    z_scores = scaler.transform(features)
    columns = [FEATURE_NAMES.index(name) for name in feature_names]
    compute_auc = partial(_compute_cross_validated_auc, samples, z_scores, c)
    if select_features:
        weights = compute_relief_f_weights(z_scores[:, columns], samples.violent, samples.folds)
        columns = np.array(columns)[weights > 0].tolist() or columns
    kernel = kernel or max(get_args(Kernel), key=lambda kernel: compute_auc(kernel, columns))
    if select_features:
        columns = select_features_by_wrapper(columns, partial(compute_auc, kernel), _MIN_AUC_GAIN)
    selected = z_scores[:, columns]
    model = SVC(C=c, kernel="precomputed")
    model.fit(compute_kernel_matrix(selected, selected, kernel), samples.violent, samples.weights)
    return Svm(
        kernel=kernel,
        features=tuple(FEATURE_NAMES[column] for column in columns),
        means=scaler.mean_[columns].tolist(),
        deviations=scaler.scale_[columns].tolist(),
        bias=model.intercept_[0],
        coefficients=model.dual_coef_[0].round(_COEFFICIENT_DECIMALS).tolist(),
        support_vectors=selected[model.support_].round(_SUPPORT_VECTOR_DECIMALS).tolist(),
    )


def _compute_cross_validated_auc(
    samples: Samples, z_scores: FloatArray, c: float, kernel: Kernel, columns: list[int]
) -> float:
    """The paper compares accuracies, but those are noisier than AUC on a few hundred scenes."""
    kernel_matrix = compute_kernel_matrix(z_scores[:, columns], z_scores[:, columns], kernel)
    margins = np.zeros(len(z_scores))
    for fold in np.unique(samples.folds):
        is_training = samples.folds != fold
        labels, weights = samples.violent[is_training], samples.weights[is_training]
        if len(set(labels)) == 2:
            model = SVC(C=c, kernel="precomputed")
            model.fit(kernel_matrix[is_training][:, is_training], labels, weights)
            held_out_matrix = kernel_matrix[~is_training][:, is_training]
            margins[~is_training] = model.decision_function(held_out_matrix)
    return float(roc_auc_score(samples.violent, margins, sample_weight=samples.weights))
