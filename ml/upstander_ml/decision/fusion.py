"""Fuses the video and audio evidence of an upload or a live window into one probability."""

from collections.abc import Iterable
from dataclasses import dataclass

from upstander_core.media.windows import WINDOW_S
from upstander_core.schemas.analysis import Segment, VideoWindow
from upstander_core.schemas.messages import WindowScore
from upstander_ml.decision.fuser import Fuser, FusionMasses
from upstander_ml.decision.masses import VIOLENCE_THRESHOLD, discount_probability
from upstander_ml.decision.rules import FusionRule
from upstander_ml.decision.segments import find_segments
from upstander_ml.decision.source import ActiveWindow, EvidenceSource

# The probability of a window without motion. It is not 0, because a fight can be too far from the
# camera to register as motion.
_STILL_PROBABILITY = 0.01


@dataclass(frozen=True, slots=True)
class FusionResult:
    probability: float
    is_violent: bool
    masses: FusionMasses
    video_windows: list[VideoWindow]
    segments: list[Segment]


@dataclass(frozen=True, slots=True)
class LiveVerdict:
    probability: float
    # The box of the peak video window. None if the live window is non-violent.
    box: tuple[float, ...] | None


def fuse_evidence(
    rule: FusionRule, video: EvidenceSource, audio: EvidenceSource
) -> FusionResult | None:
    """Fuse both sources with `rule`. Return None if no video window was decoded."""
    if not video.windows:
        return None
    fuser = Fuser(rule, video, audio)
    if video.active_windows:
        masses = fuser.fuse_windows(video.active_windows)
    else:
        still_masses = discount_probability(_STILL_PROBABILITY, video.reliability)
        masses = FusionMasses(combined=still_masses, video=still_masses)
    # The threshold applies to the rounded probability, which is the one that users see.
    probability = round(masses.combined.probability, 4)
    is_violent = probability >= VIOLENCE_THRESHOLD
    return FusionResult(
        probability=probability,
        is_violent=is_violent,
        masses=masses,
        video_windows=[
            _build_video_window(fuser, window)
            for window in video.windows
            # A window in which nothing is visible must not be reported as a still scene.
            if window.probability is not None or window.is_usable
        ],
        segments=find_segments(fuser) if is_violent else [],
    )


def fuse_live_window(
    rule: FusionRule, video: EvidenceSource, audio: EvidenceSource
) -> LiveVerdict | None:
    """Apply `fuse_evidence` to a live window, which shot boundaries may split into several.

    Return None if the window counts as dropped: either no video was decoded, or the decoder failed
    after a non-violent part, so that the remainder may contain a fight.
    """
    result = fuse_evidence(rule, video, audio)
    if result is None or (video.failure and not result.is_violent):
        return None
    box = find_peak_window(result.video_windows, 0, WINDOW_S).box if result.is_violent else None
    return LiveVerdict(result.probability, box)


def find_peak_window(windows: Iterable[VideoWindow], start_s: float, end_s: float) -> VideoWindow:
    """Return the window of highest video probability among those that overlap the time range."""
    overlapping = (
        window for window in windows if window.start_s < end_s and start_s < window.end_s
    )
    return max(overlapping, key=lambda window: window.probability)


def _build_video_window(fuser: Fuser, window: WindowScore) -> VideoWindow:
    video_probability = fused_probability = _STILL_PROBABILITY
    if window.probability is not None:
        video_probability = window.probability
        fused_probability = fuser.compute_fused_probability(
            ActiveWindow(window.start_s, window.end_s, window.probability, window.voice)
        )
    return VideoWindow(
        start_s=round(window.start_s, 2),
        end_s=round(window.end_s, 2),
        probability=round(video_probability, 4),
        fused_probability=round(fused_probability, 4),
        box=window.box or None,
        decided_by=window.decided_by or None,
    )
