"""Combines the probability of video windows with the audio evidence near them in time."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass

from upstander_ml.decision.masses import MassFunction, discount_probability
from upstander_ml.decision.pooling import pool_probabilities
from upstander_ml.decision.rules import FusionRule
from upstander_ml.decision.rules.conjunctive import compute_conflict
from upstander_ml.decision.source import ActiveWindow, EvidenceSource

# Audio windows within this distance of a video window are fused with it. Shouts occur just before
# and after blows, whereas more distant audio is unrelated to them.
_AUDIO_CONTEXT_S = 4.0


@dataclass(frozen=True, slots=True)
class FusionMasses:
    """The output and the inputs of a fusion rule. `audio` is None if no audio was fused."""

    combined: MassFunction
    video: MassFunction
    audio: MassFunction | None = None
    conflict: float = 0.0


@dataclass(frozen=True, slots=True)
class Fuser:
    rule: FusionRule
    video: EvidenceSource
    audio: EvidenceSource

    def compute_fused_probability(self, window: ActiveWindow) -> float:
        """Fuse one video window, without pooling, with the audio around it."""
        return self._fuse_with_audio(window.probability, window).combined.probability

    def fuse_windows(self, windows: list[ActiveWindow]) -> FusionMasses:
        """Pool `windows` relative to all active video windows, and add the audio at their peak."""
        video_probability = pool_probabilities(
            [window.probability for window in windows],
            all_probabilities=[window.probability for window in self.video.active_windows],
        )
        peak_window = max(windows, key=lambda window: window.probability)
        return self._fuse_with_audio(video_probability, peak_window)

    def _fuse_with_audio(self, video_probability: float, window: ActiveWindow) -> FusionMasses:
        video_masses = discount_probability(video_probability, self.video.reliability)
        audio_windows = self._find_nearby_audio(window)
        if not audio_windows or self.audio.failure:
            return FusionMasses(combined=video_masses, video=video_masses)
        audio_masses = discount_probability(
            pool_probabilities([audio_window.probability for audio_window in audio_windows]),
            self.rule.compute_audio_weight(self.video.reliability, self.audio.reliability),
        )
        return FusionMasses(
            combined=self.rule.fuse_masses(video_masses, audio_masses),
            video=video_masses,
            audio=audio_masses,
            conflict=compute_conflict(video_masses, audio_masses),
        )

    def _find_nearby_audio(self, video_window: ActiveWindow) -> list[ActiveWindow]:
        windows = self.audio.active_windows
        start_s = video_window.start_s - _AUDIO_CONTEXT_S
        end_s = video_window.end_s + _AUDIO_CONTEXT_S
        start_index = bisect_right(windows, start_s, key=lambda window: window.end_s)
        end_index = bisect_left(windows, end_s, key=lambda window: window.start_s)
        return windows[start_index:end_index]
