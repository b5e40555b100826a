"""Classification metrics, with 95% confidence intervals from a bootstrap over groups of clips.

Accuracy, precision, recall and F1 are equations 5-8 of the DT-SVM paper.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.stats import chi2

from upstander_core.media.arrays import FloatArray
from upstander_ml.decision.masses import VIOLENCE_THRESHOLD

CALIBRATION_BIN_COUNT = 10
_RESAMPLE_COUNT = 1000
# With fewer groups, a bootstrap interval would understate the uncertainty, so none is given.
MIN_GROUP_COUNT = 5
_DECIMALS = 4

ConfidenceInterval = tuple[float, float]


class Metrics(BaseModel):
    """A metric is None where it is undefined, such as the AUC of a set with only one label."""

    clips: int
    groups: int
    accuracy: float
    balanced_accuracy: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    auc: float | None
    recall_at_1_percent: float | None
    recall_at_5_percent: float | None
    missed: int
    false_alarms: int
    calibration_error: float
    intervals: dict[str, ConfidenceInterval]


class Gain(BaseModel):
    """The difference in accuracy between two classifiers."""

    accuracy: float
    interval: ConfidenceInterval | None


def compute_metrics(
    labels: NDArray[np.bool], scores: FloatArray, groups: Sequence[str]
) -> Metrics | None:
    """Compute the metrics of the clips whose score is not NaN, or None if there are none.

    All arguments have shape (clips,). A label is True for a violent clip.
    """
    has_score = ~np.isnan(scores)
    if not has_score.any():
        return None
    labels, scores, group_names = labels[has_score], scores[has_score], np.array(groups)[has_score]
    predictions = scores >= VIOLENCE_THRESHOLD
    rates = _compute_rates(labels, scores, draw_bootstrap_counts(group_names))
    estimates = {
        name: None if np.isnan(values[0]) else round(values[0], _DECIMALS)
        for name, values in rates.items()
    }
    intervals = {name: compute_confidence_interval(values) for name, values in rates.items()}
    return Metrics.model_validate(
        estimates
        | {
            "clips": len(scores),
            "groups": len(set(group_names)),
            "missed": np.sum(labels & ~predictions),
            "false_alarms": np.sum(~labels & predictions),
            "calibration_error": round(_compute_calibration_error(labels, scores), _DECIMALS),
            "intervals": {name: interval for name, interval in intervals.items() if interval},
        }
    )


def compute_gain(
    labels: NDArray[np.bool], scores: FloatArray, baseline_scores: FloatArray, groups: Sequence[str]
) -> Gain:
    """Compute the accuracy gain over `baseline_scores`, with a paired bootstrap interval."""
    counts = draw_bootstrap_counts(np.array(groups))
    is_correct = (scores >= VIOLENCE_THRESHOLD) == labels
    is_baseline_correct = (baseline_scores >= VIOLENCE_THRESHOLD) == labels
    gains = counts @ (is_correct.astype(float) - is_baseline_correct) / counts.sum(1)
    return Gain(accuracy=round(gains[0], _DECIMALS), interval=compute_confidence_interval(gains))


def compute_rate_upper_bound(
    incident_counts: FloatArray, hours: FloatArray, groups: list[str]
) -> float:
    """Return the higher of two one-sided 95% upper bounds on the incidents per hour.

    The Poisson bound is valid when no incident occurred. The bootstrap bound is valid when the
    incidents cluster in a few groups.
    """
    poisson_bound = chi2.ppf(0.95, 2 * incident_counts.sum() + 2) / 2 / hours.sum()
    resamples = draw_bootstrap_counts(np.array(groups))
    resamples = resamples[resamples @ hours > 0]
    bootstrap_bound = np.quantile(resamples @ incident_counts / (resamples @ hours), 0.95)
    return round(float(max(poisson_bound, bootstrap_bound)), 2)


def draw_bootstrap_counts(groups: NDArray[np.str_]) -> FloatArray:
    """Resample whole groups, and return how often each clip is drawn: (1 + resamples, clips).

    Row 0 is all ones and represents the original data.
    """
    group_names, group_indices = np.unique(groups, return_inverse=True)
    group_count = len(group_names)
    resample_count = _RESAMPLE_COUNT if group_count >= MIN_GROUP_COUNT else 0
    group_counts = np.random.default_rng(0).multinomial(
        group_count, np.full(group_count, 1 / group_count), resample_count
    )
    return np.vstack([np.ones(group_count), group_counts])[:, group_indices]


def _compute_rates(
    labels: NDArray[np.bool], scores: FloatArray, counts: FloatArray
) -> dict[str, FloatArray]:
    """Compute each rate for every row of `counts`. An undefined rate is NaN.

    This is vectorised over the resamples, because one scikit-learn call for each takes minutes.
    """
    order = np.argsort(-scores, kind="stable")
    # The ROC curve in counts, starting at (0, 0), with one point for each distinct score.
    point_indices = np.flatnonzero(np.diff(scores[order], prepend=np.inf, append=-np.inf))
    roc_true_positives, roc_false_positives = (
        np.pad((counts * class_mask)[:, order].cumsum(1), [(0, 0), (1, 0)])[:, point_indices]
        for class_mask in (labels, ~labels)
    )
    positives, negatives = roc_true_positives[:, -1], roc_false_positives[:, -1]
    predictions = scores >= VIOLENCE_THRESHOLD
    true_positives = counts @ (predictions & labels)
    false_positives = counts @ (predictions & ~labels)
    with np.errstate(invalid="ignore"):
        # 1 where a resample contains both labels, and NaN elsewhere.
        has_both_labels = positives * negatives / (positives * negatives)
        predicted_positives = true_positives + false_positives
        rates = {
            "accuracy": (true_positives + negatives - false_positives) / (positives + negatives),
            "balanced_accuracy": (true_positives / positives + 1 - false_positives / negatives) / 2,
            "precision": true_positives / predicted_positives * has_both_labels,
            "recall": true_positives / positives,
            "f1": 2 * true_positives / (predicted_positives + positives) * has_both_labels,
            "auc": np.trapezoid(roc_true_positives, roc_false_positives) / (positives * negatives),
        }
        for percent in (1, 5):
            is_within_limit = 100 * roc_false_positives <= percent * negatives[:, None]
            max_true_positives = (roc_true_positives * is_within_limit).max(1)
            rates[f"recall_at_{percent}_percent"] = has_both_labels * max_true_positives / positives
    return rates


def _compute_calibration_error(labels: NDArray[np.bool], scores: FloatArray) -> np.float64:
    """Compute the expected calibration error over equal-width probability bins."""
    bin_indices = np.minimum(scores * CALIBRATION_BIN_COUNT, CALIBRATION_BIN_COUNT - 1).astype(int)
    return np.float64(np.abs(np.bincount(bin_indices, scores - labels)).sum() / len(scores))


def compute_confidence_interval(values: FloatArray) -> ConfidenceInterval | None:
    """Return the central 95% of the resampled values. `values[0]` is from the original data."""
    resampled = values[1:][~np.isnan(values[1:])]
    if not len(resampled):
        return None
    lower, upper = np.quantile(resampled, [0.025, 0.975]).round(_DECIMALS)
    return float(lower), float(upper)
