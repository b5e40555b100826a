"""Computes the headline: recall at fixed rates of false incidents, on held-out cameras."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from upstander_ml.evaluation.camera_streams import ReplayedClip, compute_clip_gap_s, replay_cameras
from upstander_ml.evaluation.cross_validation import ScoredPartition
from upstander_ml.evaluation.outcome import Outcome, compute_outcome
from upstander_ml.evaluation.recall_curve import CurvePoint, RecallCurve
from upstander_ml.evaluation.thresholds import (
    find_oracle_threshold,
    fit_threshold,
    sum_nonviolent_hours,
)

# False incidents per hour of non-violent motion.
DEFAULT_TARGET_RATES = (1.0, 3.0, 10.0)


class TargetPoint(BaseModel):
    """The result for one target rate. It is empty if `selection_hours` do not resolve the rate."""

    target_per_motion_hour: float
    # The non-violent motion on which a threshold is selected: the minimum over the outer folds.
    selection_hours: float
    # Keyed by outer fold.
    thresholds: dict[str, float] = {}
    overall: Outcome | None = None
    sets: dict[str, Outcome] = {}


class Headline(BaseModel):
    cameras: int
    fights: int
    calm_motion_hours: float
    clip_gap_s: float
    # Each outer fold's threshold is fitted on its inner folds.
    operating_points: list[TargetPoint]
    # One threshold is selected on the pooled held-out clips that it is then measured on.
    oracle_points: list[TargetPoint]
    oracle_curve: list[CurvePoint]


@dataclass(frozen=True, slots=True)
class _OuterFold:
    held_out: list[ReplayedClip]
    inner: list[ReplayedClip]


def compute_headline(
    partitions: Sequence[ScoredPartition], cooldown_s: float, target_rates: Sequence[float]
) -> Headline | None:
    """Return None if there is no video, or if a group of cameras is in several partitions."""
    groups_by_partition = [
        {clip.group_id for clip in partition.held_out} for partition in partitions
    ]
    if not partitions or sum(map(len, groups_by_partition)) > len(
        set().union(*groups_by_partition)
    ):
        return None
    folds = {
        str(partition.key): _OuterFold(
            replay_cameras(partition.held_out, cooldown_s),
            replay_cameras(partition.inner, cooldown_s),
        )
        for partition in partitions
    }
    replays = _pool_held_out_clips(folds)
    curve = RecallCurve(replays)
    return Headline(
        cameras=len({replay.clip.camera_id for replay in replays}),
        fights=sum(replay.clip.violent for replay in replays),
        calm_motion_hours=round(sum_nonviolent_hours(replays), 4),
        clip_gap_s=compute_clip_gap_s(cooldown_s),
        operating_points=[_compute_operating_point(folds, rate) for rate in target_rates],
        oracle_points=[_compute_oracle_point(folds, curve, rate) for rate in target_rates],
        oracle_curve=curve.list_points(),
    )


def _compute_operating_point(folds: Mapping[str, _OuterFold], target_rate: float) -> TargetPoint:
    thresholds = {key: fit_threshold(fold.inner, target_rate) for key, fold in folds.items()}
    hours = min(sum_nonviolent_hours(fold.inner) for fold in folds.values())
    return _apply_thresholds(folds, thresholds, target_rate, hours)


def _compute_oracle_point(
    folds: Mapping[str, _OuterFold], curve: RecallCurve, target_rate: float
) -> TargetPoint:
    replays = _pool_held_out_clips(folds)
    thresholds = dict.fromkeys(folds, find_oracle_threshold(replays, target_rate))
    point = _apply_thresholds(folds, thresholds, target_rate, sum_nonviolent_hours(replays))
    if point.overall:
        (point.overall.recall_interval,) = curve.compute_recall_intervals(np.array([target_rate]))
    return point


def _apply_thresholds(
    folds: Mapping[str, _OuterFold],
    thresholds: Mapping[str, float | None],
    target_rate: float,
    selection_hours: float,
) -> TargetPoint:
    """Measure each fold at its threshold. Omitting a fold without one would bias the result."""
    point = TargetPoint(
        target_per_motion_hour=target_rate, selection_hours=round(selection_hours, 4)
    )
    resolved = {key: value for key, value in sorted(thresholds.items()) if value is not None}
    if len(resolved) < len(folds):
        return point
    replays = _pool_held_out_clips(folds)
    clip_thresholds = {
        replay.clip: resolved[key] for key, fold in folds.items() for replay in fold.held_out
    }
    point.thresholds = resolved
    point.overall = compute_outcome(replays, clip_thresholds, target_rate)
    for set_name in sorted({replay.clip.set for replay in replays}):
        set_replays = [replay for replay in replays if replay.clip.set == set_name]
        point.sets[set_name] = compute_outcome(set_replays, clip_thresholds, target_rate)
    return point


def _pool_held_out_clips(folds: Mapping[str, _OuterFold]) -> list[ReplayedClip]:
    return [replay for fold in folds.values() for replay in fold.held_out]
