"""Replays each scored clip through the incident state machine, as if it were a separate camera."""

from collections.abc import Iterable, Mapping

import numpy as np
from pydantic import BaseModel

from upstander_core.media.windows import merge_intervals
from upstander_core.schemas.analysis import Analysis, Segment, VideoWindow
from upstander_core.schemas.camera import OPEN_THRESHOLDS, Sensitivity
from upstander_core.schemas.messages import Interval
from upstander_ml.decision.incident_state import find_episodes
from upstander_ml.evaluation.metrics import compute_rate_upper_bound
from upstander_ml.training.manifest import LabelledClip


class IncidentMetrics(BaseModel):
    """The `*_opened` fields are fractions of clips. A value is None if no clip has that label."""

    threshold: float
    fights_opened: dict[str, float]
    calm_clips: int
    calm_clips_opened: float | None
    false_incidents: int
    calm_motion_hours: float
    false_per_motion_hour: float | None
    false_per_motion_hour_upper_95: float | None


def replay_incidents(
    analyses: Mapping[LabelledClip, Analysis], cooldown_s: float
) -> dict[Sensitivity, IncidentMetrics]:
    """Count incidents at each sensitivity from video only, as camera audio is off by default."""
    motion_windows = {
        clip: [window for window in analysis.evidence.video.windows if window.box]
        for clip, analysis in analyses.items()
        if analysis.evidence and analysis.evidence.video.windows
    }
    if not motion_windows:
        return {}
    return {
        sensitivity: _compute_incident_metrics(motion_windows, open_threshold, cooldown_s)
        for sensitivity, open_threshold in OPEN_THRESHOLDS.items()
    }


def _compute_incident_metrics(
    motion_windows: Mapping[LabelledClip, list[VideoWindow]],
    open_threshold: float,
    cooldown_s: float,
) -> IncidentMetrics:
    incident_counts = {
        clip: len(find_episodes(windows, open_threshold, cooldown_s))
        for clip, windows in motion_windows.items()
    }
    violent_clips = [clip for clip in motion_windows if clip.violent]
    recall_by_set = {
        set_name: np.mean(
            [incident_counts[clip] > 0 for clip in violent_clips if clip.set == set_name]
        )
        for set_name in sorted({clip.set for clip in violent_clips})
    }
    nonviolent_clips = [clip for clip in motion_windows if not clip.violent]
    false_counts = np.array([incident_counts[clip] for clip in nonviolent_clips], float)
    hours = np.array([sum_duration_s(motion_windows[clip]) / 3600 for clip in nonviolent_clips])
    groups = [clip.group_id for clip in nonviolent_clips]
    return IncidentMetrics(
        threshold=open_threshold,
        fights_opened={set_name: round(recall, 4) for set_name, recall in recall_by_set.items()},
        calm_clips=len(nonviolent_clips),
        calm_clips_opened=round(np.mean(false_counts > 0), 4) if nonviolent_clips else None,
        false_incidents=int(false_counts.sum()),
        calm_motion_hours=round(hours.sum(), 4),
        false_per_motion_hour=round(false_counts.sum() / hours.sum(), 2) if hours.any() else None,
        false_per_motion_hour_upper_95=(
            compute_rate_upper_bound(false_counts, hours, groups) if hours.any() else None
        ),
    )


def sum_duration_s(windows: Iterable[Segment]) -> float:
    """Return the time that `windows` cover, counting overlaps once."""
    intervals = merge_intervals(Interval(window.start_s, window.end_s) for window in windows)
    return sum(interval.end_s - interval.start_s for interval in intervals)
