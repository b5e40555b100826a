"""Lists the warnings of an analysis, which name the video or audio that its verdict omits."""

from upstander_core.schemas.analysis import AnalysisWarning
from upstander_core.schemas.messages import Interval, Plan
from upstander_ml.decision.coverage import (
    FAULT_DESCRIPTIONS,
    find_fault_intervals,
    find_lost_intervals,
    find_unusable_intervals,
)
from upstander_ml.decision.source import EvidenceSource

_MIN_FRAME_RATE = 3.5


def list_warnings(
    plan: Plan, video: EvidenceSource, audio: EvidenceSource
) -> list[AnalysisWarning]:
    warnings = [
        _build_interval_warning("video_lost", "missing or damaged", interval)
        for interval in find_lost_intervals(plan, video)
    ]
    warnings += [
        _build_interval_warning("video_unusable", FAULT_DESCRIPTIONS[fault], interval)
        for interval, fault in find_unusable_intervals(video)
    ]
    warnings += [
        _build_interval_warning("low_light", "dark and noisy", interval, "a fight can be missed")
        for interval in find_fault_intervals(video, "low_light")
    ]
    if not plan.video:
        message = "The file contains only audio, so there is no verdict on violence."
        warnings.append(AnalysisWarning(code="no_video", message=message))
    elif plan.frame_rate < _MIN_FRAME_RATE:
        message = f"At {plan.frame_rate:.1f} frames per second, a fight can be missed."
        warnings.append(AnalysisWarning(code="low_frame_rate", message=message))
    if plan.video_tracks > 1:
        message = (
            f"The file has {plan.video_tracks} video tracks; only the one with the highest"
            " resolution was analysed."
        )
        warnings.append(AnalysisWarning(code="other_video_tracks", message=message))
    if audio.failure:
        message = f"{audio.failure.message} The verdict is based on the video only."
        warnings.append(AnalysisWarning(code="audio_failed", message=message))
    return warnings


def _build_interval_warning(
    code: str,
    description: str,
    interval: Interval,
    consequence: str = "the verdict does not cover that time",
) -> AnalysisWarning:
    return AnalysisWarning(
        code=code,
        message=f"The video is {description} from {interval.start_s:.2f} s to"
        f" {interval.end_s:.2f} s; {consequence}.",
        start_s=round(interval.start_s, 2),
        end_s=round(interval.end_s, 2),
    )
