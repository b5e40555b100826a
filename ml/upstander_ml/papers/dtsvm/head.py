"""Section 5.2: the two-layer classifier. The first matching rule decides, otherwise the SVM."""

from collections.abc import Sequence

import numpy as np

from upstander_core.media.arrays import FloatArray
from upstander_ml.heads.head import Head
from upstander_ml.papers.dtsvm.svm import Svm
from upstander_ml.papers.dtsvm.tree import Rule

# A rule's output is binary, so it gets the score of a window well outside the SVM's margin.
_RULE_MARGIN = 2.0


class DtSvmHead(Head):
    tree: tuple[Rule, ...]
    svm: Svm

    def compute_logits(self, proposals: Sequence[FloatArray]) -> FloatArray:
        features = np.array(proposals)
        margins = self.svm.compute_margins(features).clip(-_RULE_MARGIN, _RULE_MARGIN)
        for rule in reversed(self.tree):
            margins[rule.matches_features(features)] = (
                _RULE_MARGIN if rule.violent else -_RULE_MARGIN
            )
        return margins

    def get_deciding_layer(self, features: FloatArray) -> str:
        matching_rules = (rule for rule in self.tree if rule.matches_features(features))
        return next((f"tree: {rule}" for rule in matching_rules), "svm")
