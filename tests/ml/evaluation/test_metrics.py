import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sklearn_metrics

from upstander_ml.evaluation.metrics import compute_gain, compute_metrics


def test_metrics_match_worked_example():
    labels = np.array([True, True, False, False, True])
    metrics = compute_metrics(labels, np.array([0.95, 0.35, 0.55, 0.05, np.nan]), list("aabbc"))
    assert (metrics.clips, metrics.groups, metrics.missed, metrics.false_alarms) == (4, 2, 1, 1)
    assert (metrics.accuracy, metrics.auc, metrics.recall_at_5_percent) == (0.5, 0.75, 0.5)
    assert metrics.calibration_error == (0.05 + 0.65 + 0.55 + 0.05) / 4
    assert metrics.intervals == {}


@given(st.integers(0, 10**6))
def test_metrics_match_scikit_learn_with_tied_scores(seed):
    rng = np.random.default_rng(seed)
    labels = np.arange(300) % 3 == 0
    scores = np.clip(rng.normal(0.3 + 0.3 * labels, 0.2), 0, 1).round(seed % 3 + 1)
    metrics, predictions = compute_metrics(labels, scores, ["one"] * 300), scores >= 0.5
    false_positive_rates, recalls, _ = sklearn_metrics.roc_curve(
        labels, scores, drop_intermediate=False
    )
    expected = {
        "balanced_accuracy": sklearn_metrics.balanced_accuracy_score(labels, predictions),
        "precision": sklearn_metrics.precision_score(labels, predictions),
        "recall": sklearn_metrics.recall_score(labels, predictions),
        "f1": sklearn_metrics.f1_score(labels, predictions),
        "auc": sklearn_metrics.roc_auc_score(labels, scores),
        "recall_at_1_percent": recalls[false_positive_rates <= 0.01].max(),
        "recall_at_5_percent": recalls[false_positive_rates <= 0.05].max(),
    }
    assert metrics.model_dump(include=set(expected)) == pytest.approx(expected, abs=1e-4)


def test_undefined_metrics_are_none_for_single_label():
    metrics = compute_metrics(np.zeros(10, bool), np.linspace(0, 0.9, 10), list("abcdefghij"))
    assert (metrics.accuracy, metrics.false_alarms) == (0.5, 5)
    assert list(metrics.intervals) == ["accuracy"]
    assert {metrics.auc, metrics.precision, metrics.recall, metrics.recall_at_1_percent} == {None}


def test_duplicates_within_group_do_not_narrow_interval():
    labels, scores = np.ones(100, bool), np.tile([0.9, 0.9, 0.9, 0.1], 25)
    groups = np.arange(100).astype(str)
    interval = compute_metrics(labels, scores, groups).intervals["accuracy"]
    assert interval == pytest.approx((0.75 - 0.085, 0.75 + 0.085), abs=0.015)
    duplicated = compute_metrics(labels.repeat(9), scores.repeat(9), groups.repeat(9))
    assert duplicated.intervals["accuracy"] == interval


def test_gain_interval_is_paired():
    labels, baseline_scores = np.ones(100, bool), np.tile([0.9, 0.1], 50)
    scores = np.where(np.arange(100) < 20, 0.9, baseline_scores)
    gain = compute_gain(labels, scores, baseline_scores, np.arange(100).astype(str))
    assert gain.accuracy == 0.1
    assert 0.03 < gain.interval[0] < gain.interval[1] < 0.18
