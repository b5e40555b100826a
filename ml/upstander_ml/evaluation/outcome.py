"""Measures the fights found and the false incidents of replayed clips at given thresholds."""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import BaseModel

from upstander_ml.evaluation.camera_streams import ReplayedClip
from upstander_ml.evaluation.metrics import (
    ConfidenceInterval,
    compute_confidence_interval,
    compute_rate_upper_bound,
    draw_bootstrap_counts,
)
from upstander_ml.evaluation.thresholds import count_allowed_incidents, sum_nonviolent_hours
from upstander_ml.training.manifest import LabelledClip


class Outcome(BaseModel):
    """`recall` is None without fights, and the rates are None with too little motion."""

    fights: int
    fights_found: int
    recall: float | None = None
    recall_interval: ConfidenceInterval | None = None
    calm_motion_hours: float
    false_incidents: int
    false_per_motion_hour: float | None = None
    false_per_motion_hour_upper_95: float | None = None


def compute_outcome(
    replays: Sequence[ReplayedClip], thresholds: Mapping[LabelledClip, float], target_rate: float
) -> Outcome:
    """Apply each clip's threshold. The bootstrap resamples groups, and keeps the thresholds."""
    counts = np.array(
        [replay.count_incidents(thresholds[replay.clip]) for replay in replays], float
    )
    violent = np.array([replay.clip.violent for replay in replays])
    groups = np.array([replay.clip.group_id for replay in replays])
    is_found, false_counts = counts[violent] > 0, counts[~violent]
    outcome = Outcome(
        fights=len(is_found),
        fights_found=int(is_found.sum()),
        calm_motion_hours=round(sum_nonviolent_hours(replays), 4),
        false_incidents=int(false_counts.sum()),
    )
    if outcome.fights:
        resamples = draw_bootstrap_counts(groups[violent])
        recalls = resamples @ is_found / resamples.sum(1)
        outcome.recall = round(float(recalls[0]), 4)
        outcome.recall_interval = compute_confidence_interval(recalls)
    if count_allowed_incidents(replays, target_rate):
        hours = np.array([replay.motion_hours for replay in replays])[~violent]
        outcome.false_per_motion_hour = round(float(false_counts.sum() / hours.sum()), 2)
        outcome.false_per_motion_hour_upper_95 = compute_rate_upper_bound(
            false_counts, hours, groups[~violent].tolist()
        )
    return outcome
