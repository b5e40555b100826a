"""Builds the `evidence` field of an analysis, with values rounded for the API."""

from dataclasses import asdict

from upstander_core.schemas.analysis import (
    AudioEvidence,
    AudioWindow,
    ReportedMasses,
    VideoEvidence,
)
from upstander_ml.decision.fusion import FusionResult
from upstander_ml.decision.masses import MassFunction
from upstander_ml.decision.pooling import pool_probabilities
from upstander_ml.decision.source import EvidenceSource


def build_video_evidence(video: EvidenceSource, result: FusionResult) -> VideoEvidence:
    return VideoEvidence(
        status="analysed",
        model=video.model,
        probability=round(result.masses.video.probability, 4),
        masses=_round_masses(result.masses.video),
        windows=result.video_windows,
    )


def build_audio_evidence(
    audio: EvidenceSource, masses: MassFunction | None, audio_enabled: bool
) -> AudioEvidence:
    """Build the audio evidence. `masses` is None if the audio was not an input of the fusion."""
    if not audio_enabled:
        return AudioEvidence(status="disabled")
    if audio.failure:
        return AudioEvidence(status="failed")
    if not audio.active_windows:
        return AudioEvidence(status="silent" if audio.windows else "absent")
    probability = pool_probabilities([window.probability for window in audio.active_windows])
    return AudioEvidence(
        status="analysed",
        model=audio.model,
        probability=round(probability, 4),
        masses=_round_masses(masses) if masses else None,
        windows=[
            AudioWindow(
                start_s=round(window.start_s, 2),
                end_s=round(window.end_s, 2),
                probability=round(window.probability, 4),
                voice=window.voice,
            )
            for window in audio.active_windows
        ],
    )


def _round_masses(masses: MassFunction) -> ReportedMasses:
    return ReportedMasses(**{name: round(mass, 6) for name, mass in asdict(masses).items()})
