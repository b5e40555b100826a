"""Sections 4.3.3 and 5.2: the first layer, whose threshold rules classify the clear cases."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator

from upstander_core.media.arrays import FloatArray
from upstander_core.media.shots import SAMPLE_FPS
from upstander_ml.heads.head import FrozenModel
from upstander_ml.heads.trainer import Samples
from upstander_ml.papers.dtsvm.features import FEATURE_NAMES, apply_log_transform
from upstander_ml.papers.dtsvm.states import PAPER_AREA, PAPER_SIDE

# A threshold is this factor beyond a whisker. The paper uses 6,000 for a whisker at 7,000.
_THRESHOLD_FACTOR = 7 / 6
# A boxplot ignores outliers, so a rule must also be precise on enough matching windows.
_MIN_PRECISION = 0.9
_MIN_WEIGHT_FRACTION = 0.01
_MIN_WINDOW_COUNT = 10


def _validate_feature_name(name: str) -> str:
    if name not in FEATURE_NAMES:
        raise ValueError(f"unknown feature {name!r}")
    return name


FeatureName = Annotated[str, AfterValidator(_validate_feature_name)]


class Rule(FrozenModel):
    feature: FeatureName
    side: Literal["<", ">"]
    threshold: float
    violent: bool

    def matches_features(self, features: FloatArray) -> NDArray[np.bool]:
        """Map `features` (..., len(FEATURE_NAMES)) to a boolean mask with shape (...)."""
        values = features[..., FEATURE_NAMES.index(self.feature)]
        return values < self.threshold if self.side == "<" else values > self.threshold

    def __str__(self) -> str:
        return f"{self.feature} {self.side} {self.threshold:.3g}"


# The rules are in the paper's order, so a window that matches conflicting rules is violent.
TABLE_5_RULES = (
    Rule(feature="target_area", side=">", threshold=40_000 / PAPER_AREA, violent=True),
    Rule(feature="rectangle_area_variation", side=">", threshold=50_000 / PAPER_AREA, violent=True),
    *(
        Rule.model_validate({"feature": name, "side": side, "threshold": limit, "violent": False})
        for name, side, limit in [
            ("target_area_sum", "<", 6_000 / PAPER_AREA),
            ("centroid_distance", ">", 300 / PAPER_SIDE),
            ("width", "<", 50 / PAPER_SIDE),
            ("rectangle_area", "<", 10_000 / PAPER_AREA),
            ("centroid_distance_variation", ">", 400 / PAPER_SIDE),
            ("state_1", ">", 0.5),
            ("flow_mean", ">", 2_000 / PAPER_SIDE * SAMPLE_FPS),
        ]
    ),
)


def fit_tree(samples: Samples, feature_names: Sequence[str]) -> tuple[Rule, ...]:
    """Return rules in order of decreasing precision.

    A rule is omitted unless it is also precise on the windows that no earlier rule matches.
    """
    features = np.array(samples.primary_proposals)

    def compute_precision(rule: Rule, is_unmatched: NDArray[np.bool]) -> float:
        is_matched = rule.matches_features(features) & is_unmatched
        weight_fraction = samples.weights[is_matched].sum() / samples.weights.sum()
        if is_matched.sum() < _MIN_WINDOW_COUNT or weight_fraction < _MIN_WEIGHT_FRACTION:
            return 0.0
        is_correct = samples.violent[is_matched] == rule.violent
        return float(np.average(is_correct, weights=samples.weights[is_matched]))

    rules, is_unmatched = [], np.ones(len(features), bool)
    candidates = sorted(
        _generate_candidate_rules(features, samples.violent, feature_names),
        key=lambda rule: -compute_precision(rule, is_unmatched),
    )
    for rule in candidates:
        if compute_precision(rule, is_unmatched) >= _MIN_PRECISION:
            rules.append(rule)
            is_unmatched &= ~rule.matches_features(features)
    return tuple(rules)


def _generate_candidate_rules(
    features: FloatArray, violent: NDArray[np.bool], feature_names: Sequence[str]
) -> Iterator[Rule]:
    """Yield rules that assign a label to the values beyond the other label's boxplot whiskers."""
    for name in feature_names:
        for label in (True, False):
            low, high = compute_whiskers(features[violent != label, FEATURE_NAMES.index(name)])
            lower_threshold = round(low / _THRESHOLD_FACTOR, 6)
            upper_threshold = round(high * _THRESHOLD_FACTOR, 6)
            yield Rule(feature=name, side="<", threshold=lower_threshold, violent=label)
            yield Rule(feature=name, side=">", threshold=upper_threshold, violent=label)


def compute_whiskers(values: FloatArray) -> tuple[float, float]:
    """Return the extreme values within 1.5 interquartile ranges of the box, on a log scale."""
    log_values = apply_log_transform(values)
    first_quartile, third_quartile = np.quantile(log_values, [0.25, 0.75])
    max_distance = 1.5 * (third_quartile - first_quartile)
    lower_fence, upper_fence = first_quartile - max_distance, third_quartile + max_distance
    inliers = values[(log_values >= lower_fence) & (log_values <= upper_fence)]
    return float(inliers.min()), float(inliers.max())
