"""Computes recall against the rate of false incidents, over all thresholds.

The curve is an oracle: each threshold is selected on the same clips that measure it.
"""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from upstander_core.media.arrays import FloatArray
from upstander_ml.evaluation.camera_streams import ReplayedClip
from upstander_ml.evaluation.metrics import (
    MIN_GROUP_COUNT,
    ConfidenceInterval,
    compute_confidence_interval,
    draw_bootstrap_counts,
)
from upstander_ml.evaluation.thresholds import COUNT_TOLERANCE, list_thresholds


class CurvePoint(BaseModel):
    """The lowest threshold that gives `false_incidents`, which has the highest recall."""

    threshold: float
    false_incidents: int
    false_per_motion_hour: float
    recall: float
    recall_interval: ConfidenceInterval | None


class RecallCurve:
    """The curve of `replays`, and of each bootstrap sample of their groups.

    The arrays have one row for each sample. Row 0 is the original data.
    """

    def __init__(self, replays: Sequence[ReplayedClip]) -> None:
        self._thresholds = sorted(set(list_thresholds(replays)), reverse=True)
        violent = np.array([replay.clip.violent for replay in replays])
        groups = np.array([replay.clip.group_id for replay in replays])
        counts = draw_bootstrap_counts(groups)
        if min(len(set(groups[violent])), len(set(groups[~violent]))) < MIN_GROUP_COUNT:
            counts = counts[:1]
        self._fight_counts = counts @ violent
        self._hours = counts @ (~violent * [replay.motion_hours for replay in replays])
        # A fight counts once, however many incidents it opens.
        fight_peaks = [sorted(replay.peaks)[-1:] for replay in replays]
        all_peaks = [replay.peaks for replay in replays]
        self._found_counts = self._count_peaks(fight_peaks, counts * violent)
        self._false_counts = self._count_peaks(all_peaks, counts * ~violent)

    def list_points(self) -> list[CurvePoint]:
        """Return the points by increasing rate. They need fights and non-violent motion."""
        if not self._fight_counts[0] or not self._hours[0]:
            return []
        rates = self._false_counts[0] / self._hours[0]
        intervals = self.compute_recall_intervals(rates)
        return [
            CurvePoint(
                threshold=threshold,
                false_incidents=int(self._false_counts[0, index]),
                false_per_motion_hour=round(rates[index], 2),
                recall=round(self._found_counts[0, index] / self._fight_counts[0], 4),
                recall_interval=intervals[index],
            )
            for index, threshold in enumerate(self._thresholds)
        ]

    def compute_recall_intervals(self, rates: FloatArray) -> list[ConfidenceInterval | None]:
        """Return the interval of the recall at each rate. Each sample selects its own threshold."""
        recalls = np.full((len(self._hours), len(rates)), np.nan)
        for row in np.flatnonzero(self._fight_counts * self._hours):
            allowed_counts = rates * self._hours[row] + COUNT_TOLERANCE
            indices = np.searchsorted(self._false_counts[row], allowed_counts, side="right") - 1
            recalls[row] = self._found_counts[row, indices] / self._fight_counts[row]
        return [compute_confidence_interval(column) for column in recalls.T]

    def _count_peaks(
        self, peaks_by_clip: Sequence[Sequence[float]], clip_counts: FloatArray
    ) -> FloatArray:
        """Count the peaks that reach each threshold, with shape (samples, thresholds)."""
        totals = np.zeros((len(clip_counts), len(self._thresholds)))
        negated_thresholds = -np.array(self._thresholds)
        for peaks, counts in zip(peaks_by_clip, clip_counts.T, strict=True):
            for index in np.searchsorted(negated_thresholds, -np.array(peaks)):
                totals[:, index] += counts
        return totals.cumsum(1)
