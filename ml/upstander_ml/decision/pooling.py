"""Pools window probabilities into one probability that does not grow with the window count.

The maximum grows with the count, because some non-violent windows score high by chance.
The mean of the odds does not, but it dilutes a short fight in a long recording. The pooled logit
is therefore the larger of two values: the logarithm of the mean odds, and the margin by which the
peak logit exceeds the peak that similar non-violent footage would reach by chance.
"""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from upstander_core.media.arrays import FloatArray

# Bounds on the standard deviation of non-violent logits. The upper bound is the value measured on
# held-out non-violent clips from many scenes.
_NONVIOLENT_STD_BOUNDS = (1.0, 1.8)
# Close to the false alarm rate of single clips, so that the duration does not raise that rate.
_FALSE_PEAK_PROBABILITY = 0.15
_STANDARD_NORMAL = NormalDist()


def pool_logits(logits: FloatArray, all_logits: FloatArray | None = None) -> FloatArray:
    """Pool `logits` of shape (..., windows) to shape (...).

    If `logits` covers only part of a recording, `all_logits` holds all of its windows.
    """
    if all_logits is None:
        all_logits = logits
    window_count = all_logits.shape[-1]
    log_mean_odds = np.logaddexp.reduce(logits, axis=-1) - np.log(window_count)
    median, percentile_90 = np.quantile(all_logits, [0.5, 0.9], axis=-1)
    std = np.clip((percentile_90 - median) / _STANDARD_NORMAL.inv_cdf(0.9), *_NONVIOLENT_STD_BOUNDS)
    peak_z_score = _STANDARD_NORMAL.inv_cdf((1 - _FALSE_PEAK_PROBABILITY) ** (1 / window_count))
    chance_peak = np.maximum(0, median + std * peak_z_score)
    return np.asarray(np.maximum(log_mean_odds, logits.max(-1) - chance_peak))


def pool_probabilities(
    probabilities: Sequence[float], all_probabilities: Sequence[float] | None = None
) -> float:
    """Apply `pool_logits` to probabilities."""
    all_logits = None if all_probabilities is None else _compute_logits(all_probabilities)
    pooled_logit = pool_logits(_compute_logits(probabilities), all_logits)
    return float(1 / (1 + np.exp(-pooled_logit)))


def _compute_logits(probabilities: Sequence[float]) -> FloatArray:
    clipped = np.clip(probabilities, 1e-9, 1 - 1e-9)
    return np.asarray(np.log(clipped / (1 - clipped)))
