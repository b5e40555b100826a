"""Selects the threshold that gives a target rate of false incidents per hour of motion."""

import math
from collections.abc import Sequence

from upstander_core.schemas.camera import CONTINUE_THRESHOLD
from upstander_ml.evaluation.camera_streams import PROBABILITY_DECIMALS, ReplayedClip

# Keeps the rounding error in a sum of hours from lowering an allowed count by one.
COUNT_TOLERANCE = 1e-9


def sum_nonviolent_hours(replays: Sequence[ReplayedClip]) -> float:
    return sum(replay.motion_hours for replay in replays if not replay.clip.violent)


def count_allowed_incidents(replays: Sequence[ReplayedClip], target_rate: float) -> int:
    """Return how many false incidents `target_rate` allows. 0 means that it is not resolved."""
    return math.floor(target_rate * sum_nonviolent_hours(replays) + COUNT_TOLERANCE)


def list_thresholds(replays: Sequence[ReplayedClip]) -> list[float]:
    """Return, at index n, the lowest threshold that gives at most n false incidents.

    The last entry is the lowest threshold that a camera accepts.
    """
    peaks = [peak for replay in replays if not replay.clip.violent for peak in replay.peaks]
    step = 10**-PROBABILITY_DECIMALS
    thresholds = (round(peak + step, PROBABILITY_DECIMALS) for peak in sorted(peaks, reverse=True))
    return [*thresholds, CONTINUE_THRESHOLD]


def find_oracle_threshold(replays: Sequence[ReplayedClip], target_rate: float) -> float | None:
    """Return the lowest threshold that meets `target_rate` on `replays`, or None if unresolved."""
    allowed_count = count_allowed_incidents(replays, target_rate)
    return _find_lowest_threshold(replays, allowed_count) if allowed_count else None


def fit_threshold(replays: Sequence[ReplayedClip], target_rate: float) -> float | None:
    """Return a threshold that should meet `target_rate` on other footage, or None if unresolved.

    A threshold just above the n-th highest false peak gives n - 1 false incidents on `replays`,
    but n on average on as much similar footage. It therefore allows one fewer than the oracle.
    """
    allowed_count = count_allowed_incidents(replays, target_rate)
    return _find_lowest_threshold(replays, allowed_count - 1) if allowed_count else None


def _find_lowest_threshold(replays: Sequence[ReplayedClip], max_false_count: int) -> float:
    thresholds = list_thresholds(replays)
    return thresholds[min(max_false_count, len(thresholds) - 1)]
