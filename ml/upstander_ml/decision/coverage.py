"""Determines which parts of a video were not analysed, and whether the rest is sufficient."""

from upstander_core.media.windows import merge_intervals
from upstander_core.schemas.messages import Failure, Interval, Plan, VisibilityFault
from upstander_ml.decision.source import EvidenceSource

# Each description completes the phrase "The video is".
FAULT_DESCRIPTIONS: dict[VisibilityFault, str] = {
    "dark": "black or too dark",
    "covered": "blank or covered",
    "noisy": "too dark and noisy",
}
_MAX_LOST_FRACTION = 0.5
_MIN_FRAME_RATE = 0.9
# An intact recording of a live stream can start this long before its first keyframe.
_MAX_KEYFRAME_DELAY_S = 2.5


def find_lost_intervals(plan: Plan, video: EvidenceSource) -> list[Interval]:
    return merge_intervals([*plan.lost, *video.lost_intervals])


def find_fault_intervals(video: EvidenceSource, fault: VisibilityFault) -> list[Interval]:
    return merge_intervals(
        Interval(window.start_s, window.end_s)
        for window in video.windows
        if window.visibility_fault == fault
    )


def find_unusable_intervals(video: EvidenceSource) -> list[tuple[Interval, VisibilityFault]]:
    """Return the intervals that cannot be classified, with their faults, in time order."""
    unusable_intervals = (
        (interval, fault)
        for fault in FAULT_DESCRIPTIONS
        for interval in find_fault_intervals(video, fault)
    )
    return sorted(unusable_intervals, key=lambda item: item[0].start_s)


def find_coverage_failure(plan: Plan, video: EvidenceSource) -> Failure | None:
    """Return a failure if too little of `video` was analysed to report it as non-violent."""
    if not video.windows and 0 < plan.frame_rate < _MIN_FRAME_RATE:
        return Failure(
            "unusable_video",
            f"The frame rate of {plan.frame_rate:.2f} per second is too low. Analysis requires 1.",
        )
    if not video.windows:
        return Failure("unreadable_video", "No part of the video could be decoded.")
    lost_s, duration_s = _measure_lost_video(plan, video)
    if lost_s > _MAX_LOST_FRACTION * duration_s:
        return Failure(
            "unreadable_video",
            f"{lost_s / duration_s:.0%} of the video is missing or damaged. No fight was found in"
            " the rest.",
        )
    if not any(window.is_usable for window in video.windows):
        faults = dict.fromkeys(fault for _, fault in find_unusable_intervals(video))
        causes = "; ".join(FAULT_DESCRIPTIONS[fault] for fault in faults)
        return Failure("unusable_video", f"No part of the video can be classified: it is {causes}.")
    return None


def _measure_lost_video(plan: Plan, video: EvidenceSource) -> tuple[float, float]:
    """Return the seconds that are lost, and the seconds that an intact file would have."""
    intervals = find_lost_intervals(plan, video)
    has_leading_gap = bool(intervals) and intervals[0].start_s == 0
    start_s = min(intervals[0].end_s, _MAX_KEYFRAME_DELAY_S) if has_leading_gap else 0.0
    # Audio that outlasts the video shows that the file is whole, and that its video ends early.
    ends_with_audio = bool(plan.audio) and plan.audio[-1].end_s >= plan.duration_s
    end_s = plan.video[-1].end_s if ends_with_audio else plan.duration_s
    lost_s = sum(
        max(0.0, min(interval.end_s, end_s) - max(interval.start_s, start_s))
        for interval in intervals
    )
    return lost_s, max(0.0, end_s - start_s)
