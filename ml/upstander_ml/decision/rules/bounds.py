"""Limits the weight of the audio evidence in the default rule, `bounded`."""

from functools import lru_cache

from upstander_ml.decision.masses import VIOLENCE_THRESHOLD, discount_probability
from upstander_ml.decision.rules.conjunctive import combine_proposed

# Audio cannot change the verdict of a video probability at or beyond these bounds.
NONVIOLENT_VIDEO_BOUND, VIOLENT_VIDEO_BOUND = 0.15, 0.85
# Keeps the extreme cases away from VIOLENCE_THRESHOLD, where rounding would decide the verdict.
_THRESHOLD_MARGIN = 0.01
# A higher weight moves confident verdicts towards 0.5, which increased both the measured error
# rate and the calibration error.
_MAX_AUDIO_WEIGHT = 0.25
_BISECTION_STEPS = 30


@lru_cache(maxsize=64)
def compute_max_audio_weight(video_reliability: float) -> float:
    """Find the maximum weight at which no audio changes the verdict at either video bound.

    Equation 22 is symmetric in the two hypotheses and the bounds are symmetric about 0.5, so the
    bisection tests only the non-violent bound, against an audio probability of 1.
    """
    video_masses = discount_probability(NONVIOLENT_VIDEO_BOUND, video_reliability)
    lower_weight, upper_weight = 0.0, 1.0
    for _ in range(_BISECTION_STEPS):
        weight = (lower_weight + upper_weight) / 2
        combined = combine_proposed(video_masses, discount_probability(1.0, weight))
        if combined.probability < VIOLENCE_THRESHOLD - _THRESHOLD_MARGIN:
            lower_weight = weight
        else:
            upper_weight = weight
    return min(lower_weight, _MAX_AUDIO_WEIGHT)
