import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from tests.support.samples import TwoFeatureTrainer, make_samples
from upstander import Settings


def test_fit_matches_scikit_learn():
    rng = np.random.default_rng(0)
    features, weights = rng.normal(3, [1, 9], (200, 2)), rng.uniform(0.5, 2, 200)
    violent = features[:, 0] + rng.normal(0, 1, 200) > 3
    samples = make_samples(list(features), violent, weights)
    head = TwoFeatureTrainer(c=0.1).train_head(samples, Settings())
    reference = LogisticRegression(C=0.1).fit(scale(features), violent, weights)
    expected = reference.decision_function(scale(features))
    assert head.compute_logits(features) == pytest.approx(expected, abs=0.02)
