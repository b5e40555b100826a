import numpy as np
import pytest

from tests.support.replays import make_clip
from upstander_ml.evaluation.camera_streams import ReplayedClip
from upstander_ml.evaluation.thresholds import find_oracle_threshold, fit_threshold


@pytest.mark.parametrize(
    ("target_rate", "expected_oracle", "expected_fitted"),
    [
        (0.9, None, None),
        (1, 0.8001, 0.9001),
        (2, 0.8001, 0.8001),
        (3.9, 0.6001, 0.8001),
        (4, 0.5, 0.6001),
        (100, 0.5, 0.5),
    ],
)
def test_thresholds_match_worked_example(target_rate, expected_oracle, expected_fitted):
    replays = [
        ReplayedClip(make_clip("a"), [0.8, 0.9], 0.5),
        ReplayedClip(make_clip("b"), [0.6, 0.8], 0.5),
        ReplayedClip(make_clip("fight", violent=True), [0.95], 10),
    ]
    assert find_oracle_threshold(replays, target_rate) == expected_oracle
    assert fit_threshold(replays, target_rate) == expected_fitted


def test_fitted_threshold_meets_target_on_average_on_new_footage():
    peaks = np.random.default_rng(0).uniform(0.5, 1, (1000, 2, 50)).round(4)
    false_counts = [
        np.sum(new_peaks >= fit_threshold([ReplayedClip(make_clip("a"), inner_peaks, 1)], 3))
        for inner_peaks, new_peaks in peaks
    ]
    assert np.mean(false_counts) == pytest.approx(3, abs=0.25)
