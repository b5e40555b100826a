"""The interface through which the video and audio workers call a model."""

from typing import Protocol

from upstander_core.media.clip import Clip
from upstander_core.schemas.messages import Medium, Plan, Span, SpanEvidence


class SpanScorer(Protocol):
    medium: Medium
    slots: int

    def plan_clip(self, clip: Clip) -> Plan: ...

    def score_span(self, clip: Clip, span: Span, urgent: bool = False) -> SpanEvidence: ...
