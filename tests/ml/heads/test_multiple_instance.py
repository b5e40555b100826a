import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from scipy.special import logsumexp

from upstander_ml.heads.multiple_instance import minimize_loss
from upstander_ml.heads.trainer import Samples


def test_optimum_matches_direct_loss_with_varying_proposal_counts():
    rng = np.random.default_rng(0)
    windows = [rng.normal(0, 1, (count, 2)) for count in rng.integers(1, 4, 60)]
    violent = np.array([window[:, 0].max() + rng.normal() > 0.5 for window in windows])
    weights = rng.uniform(0.5, 2, len(windows))

    def compute_reference_loss(point):
        bias, parameters = point[0], point[1:]
        logits = np.array([logsumexp(window @ parameters + bias) for window in windows])
        return weights @ (np.logaddexp(0, logits) - violent * logits) + parameters @ parameters / 2

    features = torch.tensor(np.vstack(windows), dtype=torch.float32)
    parameters, bias = minimize_loss(
        features.matmul, (2,), Samples(windows, violent, weights, None)
    )
    expected = minimize(compute_reference_loss, np.zeros(3)).x
    assert [bias, *parameters] == pytest.approx(expected, abs=0.002)
