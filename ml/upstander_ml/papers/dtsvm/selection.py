"""Section 4.3: feature selection for the SVM."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import minmax_scale

from upstander_core.media.arrays import FloatArray

_NEIGHBOUR_COUNT = 10


def compute_relief_f_weights(
    features: FloatArray, violent: NDArray[np.bool], folds: NDArray[np.integer]
) -> FloatArray:
    """Section 4.3.1: map `features` (windows, features) to Relief-F weights (features,).

    This is the standard algorithm (Kononenko, 1994), since the paper does not describe its variant.
    A feature's weight rises with the distance to a window's nearest misses (other label), and falls
    with the distance to its nearest hits (same label). Neighbours come from other folds, because
    features that only identify the scene would otherwise get the highest weights.
    """
    scaled = minmax_scale(features)
    weights = np.zeros(features.shape[1])
    for fold, label in itertools.product(np.unique(folds), (False, True)):
        queries = scaled[(folds == fold) & (violent == label)]
        hits = scaled[(folds != fold) & (violent == label)]
        misses = scaled[(folds != fold) & (violent != label)]
        if len(queries) and len(hits) and len(misses):
            miss_distances = _sum_neighbour_distances(queries, misses)
            weights += miss_distances - _sum_neighbour_distances(queries, hits)
    return weights / len(features)


def select_features_by_wrapper(
    columns: Sequence[int], score_columns: Callable[[list[int]], float], min_gain: float
) -> list[int]:
    """Section 4.3.2: run backward elimination, then forward selection on the eliminated columns.

    A column is selected only if it raises the result of `score_columns` by more than `min_gain`.
    """
    selected, best_score = list(columns), score_columns(list(columns))
    for column in columns:
        remaining = [other for other in selected if other != column]
        if remaining and (score := score_columns(remaining)) >= best_score - min_gain:
            selected, best_score = remaining, score
    for column in columns:
        extended = [*selected, column]
        if column not in selected and (score := score_columns(extended)) > best_score + min_gain:
            selected, best_score = extended, score
    return sorted(selected)


def _sum_neighbour_distances(queries: FloatArray, candidates: FloatArray) -> FloatArray:
    """For each feature, sum over `queries` the mean distance to their nearest `candidates`."""
    index = NearestNeighbors(n_neighbors=min(_NEIGHBOUR_COUNT, len(candidates)), metric="manhattan")
    neighbour_indices = index.fit(candidates).kneighbors(queries, return_distance=False)
    return np.asarray(np.abs(queries[:, None] - candidates[neighbour_indices]).mean(1).sum(0))
