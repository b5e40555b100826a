"""The cross-validation splits, which assign each clip to a partition."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from upstander_core.schemas.errors import SetupError
from upstander_ml.training.manifest import FOLD_COUNT, LabelledClip

# Maps each clip to its partition key. A partition is scored by heads fitted on all the others.
Partitions = dict[LabelledClip, Hashable]


def split_by_fold(clips: Sequence[LabelledClip]) -> Partitions:
    return {clip: clip.fold for clip in clips}


def split_randomly(clips: Sequence[LabelledClip]) -> Partitions:
    """Assign random folds, stratified by set and label, as most papers do.

    Clips of one scene can then be in both the training and the test data, which inflates metrics.
    """
    stratum_counts: Counter[tuple[str, bool]] = Counter()
    partitions: Partitions = {}
    for index in np.random.default_rng(0).permutation(len(clips)):
        clip = clips[index]
        partitions[clip] = stratum_counts[clip.set, clip.violent] % FOLD_COUNT
        stratum_counts[clip.set, clip.violent] += 1
    return partitions


def split_by_set(clips: Sequence[LabelledClip]) -> Partitions:
    set_names = sorted({clip.set for clip in clips})
    if len(set_names) < 2:
        raise SetupError(
            f"--split sets needs at least two sets, but got {set_names}."
            " Name them in the manifest's `set` column."
        )
    return {clip: clip.set for clip in clips}


SPLITS: dict[str, Callable[[Sequence[LabelledClip]], Partitions]] = {
    "folds": split_by_fold,
    "random": split_randomly,
    "sets": split_by_set,
}
