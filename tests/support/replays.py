"""Labelled clips with given window probabilities, for tests of the evaluation's headline."""

from pathlib import Path

import numpy as np

from tests.support.site import make_evidence
from upstander_ml.evaluation.cross_validation import ScoredPartition
from upstander_ml.training.manifest import LabelledClip

WINDOWS_PER_HOUR = 1800


def make_clip(name, violent=False, fold=0, set_name="set", group=None, camera=""):
    return LabelledClip(Path(f"/{name}"), violent, set_name, group or name, fold, camera=camera)


def make_long_evidence(hours, *peaks):
    """Return `hours` of motion with one separate incident for each of `peaks`."""
    probabilities = [0.1] * round(hours * WINDOWS_PER_HOUR)
    probabilities[: 20 * len(peaks) : 20] = peaks
    return [make_evidence(*probabilities)]


def partition_evidence(evidence):
    """Partition by fold, with the evidence of the other folds as the inner evidence."""
    return [
        ScoredPartition(
            fold,
            {clip: spans for clip, spans in evidence.items() if clip.fold == fold},
            {clip: spans for clip, spans in evidence.items() if clip.fold != fold},
        )
        for fold in sorted({clip.fold for clip in evidence})
    ]


def generate_evidence(seed, clip_count=48):
    """Generate 12 groups in 3 folds, with tied probabilities and several incidents per clip."""
    rng, evidence = np.random.default_rng(seed), {}
    for index in range(clip_count):
        violent, group = bool(rng.random() < 0.4), index % 12
        clip = make_clip(str(index), violent, group % 3, group=str(group))
        probabilities = rng.random(rng.integers(1, 40)) ** (2 if violent else 8)
        evidence[clip] = [make_evidence(*probabilities.round(2).clip(0.01, 0.99).tolist())]
    return evidence
