"""Fits a head's calibration and reliability to its logits on held-out clips."""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import minimize
from sklearn.metrics import roc_auc_score

from upstander_core.media.arrays import FloatArray
from upstander_ml.decision.pooling import pool_logits
from upstander_ml.heads.head import Head
from upstander_ml.training.examples import Example
from upstander_ml.training.weighting import compute_clip_weights, get_labels

_MIN_RELIABILITY = 0.01
_MIN_SLOPE = 0.01
_DECIMALS = 6
# The quantile of the violent clips' scores that adaptation must not lower.
_PRESERVED_QUANTILE = 0.1


def fit_calibration(
    held_out_logits: Mapping[Example, FloatArray],
    calm_per_fight: float,
    fixed_slope: float | None = None,
) -> dict[str, float]:
    """Return the head's calibration and reliability fields, from each clip's window logits.

    Platt scaling is fitted on the pooled logits, because the labels belong to clips, not windows.
    Reliability is 2 AUC - 1: 0 for random guessing, and 1 for a perfect ranking.
    """
    examples = list(held_out_logits)
    violent, weights = get_labels(examples), compute_clip_weights(examples)
    # Platt's soft targets keep the slope finite when a small set of clips is separable.
    targets = np.where(violent, 1 - 1 / (violent.sum() + 2), 1 / ((~violent).sum() + 2))
    # Clips with the same window count are pooled in one vectorised call, which is much faster.
    window_counts = np.array([len(logits) for logits in held_out_logits.values()])
    logits_by_window_count = {
        count: np.array([logits for logits in held_out_logits.values() if len(logits) == count])
        for count in set(window_counts)
    }

    def compute_clip_logits(slope: float, intercept: float) -> FloatArray:
        clip_logits = np.empty(len(examples))
        for count, window_logits in logits_by_window_count.items():
            clip_logits[window_counts == count] = pool_logits(slope * window_logits + intercept)
        return clip_logits

    def compute_loss(parameters: FloatArray) -> float:
        logits = compute_clip_logits(*parameters)
        return float(np.average(np.logaddexp(0, logits) - targets * logits, weights=weights))

    bounds = [(fixed_slope or _MIN_SLOPE, fixed_slope), (None, None)]
    slope, intercept = minimize(compute_loss, [fixed_slope or 1.0, 0.0], bounds=bounds).x
    auc = roc_auc_score(violent, compute_clip_logits(slope, intercept), sample_weight=weights)
    return {
        "calibration_slope": round(float(slope), _DECIMALS),
        "calibration_intercept": round(float(intercept - np.log(calm_per_fight)), _DECIMALS),
        "reliability": round(max(2 * float(auc) - 1, _MIN_RELIABILITY), 4),
    }


def fit_recall_preserving_calibration(
    held_out_logits: Mapping[Example, FloatArray], calm_per_fight: float, initial_head: Head
) -> dict[str, float]:
    """Calibrate an adapted head so that low-scoring violent clips score no lower than before.

    A site has few clips, and its non-violent clips are false alarms. A head calibrated on those
    alone would have low confidence, so no fight would reach a camera's threshold.
    """
    slope = initial_head.calibration_slope
    fields = fit_calibration(held_out_logits, calm_per_fight, slope)
    violent_examples = [example for example in held_out_logits if example.clip.violent]
    initial_quantile = np.quantile(
        [compute_window_logits(initial_head, example).max() for example in violent_examples],
        _PRESERVED_QUANTILE,
    )
    adapted_quantile = np.quantile(
        [held_out_logits[example].max() for example in violent_examples], _PRESERVED_QUANTILE
    )
    logit_decrease = float(initial_quantile - adapted_quantile)
    min_intercept = round(initial_head.calibration_intercept + slope * logit_decrease, _DECIMALS)
    return fields | {"calibration_intercept": max(fields["calibration_intercept"], min_intercept)}


def compute_window_logits(head: Head, example: Example) -> FloatArray:
    """Return the maximum proposal logit of each active window, with shape (windows,)."""
    return np.array(
        [head.compute_logits(proposals).max() for proposals in example.get_window_features()]
    )
