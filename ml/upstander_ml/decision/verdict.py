"""Builds the finished analysis of a file from its plan and the evidence of both detectors."""

from collections.abc import Sequence

from upstander_core.config.settings import Settings
from upstander_core.schemas.analysis import (
    Analysis,
    AudioEvidence,
    Evidence,
    Fusion,
    Scene,
    VideoEvidence,
)
from upstander_core.schemas.messages import Failure, Plan, SpanEvidence
from upstander_ml.decision.coverage import find_coverage_failure
from upstander_ml.decision.evidence import build_audio_evidence, build_video_evidence
from upstander_ml.decision.fusion import FusionResult, fuse_evidence
from upstander_ml.decision.masses import VIOLENCE_THRESHOLD
from upstander_ml.decision.pooling import pool_probabilities
from upstander_ml.decision.rules import FusionRule
from upstander_ml.decision.source import EvidenceSource
from upstander_ml.decision.warnings import list_warnings

# Music and street noise score about 0.5, so the "argument" scene needs a higher audio probability
# than the fusion paper's 0.5.
_ARGUMENT_THRESHOLD = 0.65
_NO_VIDEO = Failure("no_video", "The file contains only audio, and audio analysis is disabled.")


class VerdictBuilder:
    def __init__(self, settings: Settings) -> None:
        self._rule = FusionRule.from_settings(settings)
        self._audio_enabled = settings.audio_enabled

    def __call__(
        self,
        analysis: Analysis,
        plan: Plan,
        video_spans: Sequence[SpanEvidence],
        audio_spans: Sequence[SpanEvidence],
    ) -> Analysis:
        """Return a copy of `analysis` whose status is "done" or "failed"."""
        if plan.failure:
            return _mark_failed(analysis, plan.failure)
        video = EvidenceSource.from_spans(video_spans)
        audio = EvidenceSource.from_spans(audio_spans)
        finished = analysis.model_copy(
            update={
                "status": "done",
                "progress": 1.0,
                "duration_s": round(plan.duration_s, 2),
                "warnings": list_warnings(plan, video, audio),
            }
        )
        result = fuse_evidence(self._rule, video, audio)
        video_failure = (
            (video.failure or find_coverage_failure(plan, video)) if plan.video else None
        )
        if result and (result.is_violent or not video_failure):
            self._set_verdict(finished, result, video, audio)
            return finished

        audio_evidence = build_audio_evidence(audio, None, self._audio_enabled)
        if video_failure:
            evidence = Evidence(video=VideoEvidence(status="failed"), audio=audio_evidence)
            return _mark_failed(finished, video_failure, evidence)
        if audio_evidence.status in ("failed", "disabled"):
            return _mark_failed(analysis, audio.failure or _NO_VIDEO)
        finished.evidence = Evidence(video=VideoEvidence(status="absent"), audio=audio_evidence)
        return finished

    def _set_verdict(
        self, analysis: Analysis, result: FusionResult, video: EvidenceSource, audio: EvidenceSource
    ) -> None:
        analysis.probability = result.probability
        analysis.violent = result.is_violent
        analysis.segments = result.segments
        analysis.evidence = Evidence(
            video=build_video_evidence(video, result),
            audio=build_audio_evidence(audio, result.masses.audio, self._audio_enabled),
        )
        analysis.fusion = Fusion(
            rule=self._rule.name,
            conflict=round(result.masses.conflict, 6),
            belief=round(result.masses.combined.violent, 6),
            plausibility=round(result.masses.combined.plausibility, 6),
        )
        analysis.scene = self._classify_scene(result, analysis.evidence.audio)

    def _classify_scene(self, result: FusionResult, audio: AudioEvidence) -> Scene:
        """Select one of the four scenes of the fusion paper's section 3.3.1."""
        if result.is_violent:
            return "violence"
        if result.masses.video.probability >= VIOLENCE_THRESHOLD:
            return "play"
        threshold = VIOLENCE_THRESHOLD if self._rule.is_strict else _ARGUMENT_THRESHOLD
        voice_probabilities = [window.probability for window in audio.windows or [] if window.voice]
        if voice_probabilities and pool_probabilities(voice_probabilities) >= threshold:
            return "argument"
        return "calm"


def _mark_failed(
    analysis: Analysis, failure: Failure, evidence: Evidence | None = None
) -> Analysis:
    return analysis.model_copy(
        update={"status": "failed", "progress": 1.0, "error": failure, "evidence": evidence}
    )
