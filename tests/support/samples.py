"""Synthetic training samples, and a minimal trainer."""

import numpy as np

from upstander_ml.heads.logistic import LogisticHead
from upstander_ml.heads.logistic_trainer import LogisticTrainer
from upstander_ml.heads.trainer import Samples


def make_samples(proposals, violent, weights=None, folds=None):
    """Return samples with one proposal per window."""
    weights = np.ones(len(proposals)) if weights is None else weights
    return Samples([[proposal] for proposal in proposals], violent, weights, folds)


class MinimalTrainer(LogisticTrainer):
    """Plain logistic regression. A subclass sets `feature_scales`."""

    def train_head(self, samples, settings):
        zero_head = LogisticHead(bias=0, weights=[0] * len(self.feature_scales))
        return self.adapt_head(samples, zero_head)


class TwoFeatureTrainer(MinimalTrainer):
    feature_scales = np.ones(2)
