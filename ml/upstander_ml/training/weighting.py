"""Computes the sample weights of clips and windows for training and calibration."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from upstander_core.media.arrays import FloatArray
from upstander_ml.heads.trainer import Samples
from upstander_ml.training.examples import Example

# Fusion uses the audio of video clips, which is much scarcer than acted audio-only recordings.
_VIDEO_CLIP_WEIGHT = 3.0


def get_labels(examples: Sequence[Example]) -> NDArray[np.bool]:
    return np.array([example.clip.violent for example in examples])


def compute_clip_weights(examples: Sequence[Example]) -> FloatArray:
    """Return one weight per example, with a mean of 1 and the same total for both labels.

    The total weight of a set grows with the square root of its size, so no large set dominates.
    """
    clip_counts = Counter((example.clip.set, example.clip.violent) for example in examples)
    weights = np.array(
        [
            (_VIDEO_CLIP_WEIGHT if example.has_video else 1)
            / np.sqrt(clip_counts[example.clip.set, example.clip.violent])
            for example in examples
        ]
    )
    violent = get_labels(examples)
    for label_mask in (violent, ~violent):
        weights[label_mask] *= len(examples) / 2 / weights[label_mask].sum()
    return weights


def build_samples(examples: Sequence[Example]) -> Samples:
    """Give each window the label of its clip, and an equal fraction of the clip's weight.

    A long clip therefore has no more influence than a short one.
    """
    windows_by_clip = [example.get_window_features(with_augmented=True) for example in examples]
    window_counts = np.array([len(windows) for windows in windows_by_clip])
    return Samples(
        [proposals for windows in windows_by_clip for proposals in windows],
        get_labels(examples).repeat(window_counts),
        (compute_clip_weights(examples) / window_counts).repeat(window_counts),
        np.array([example.clip.fold for example in examples]).repeat(window_counts),
    )
