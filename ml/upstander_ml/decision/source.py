"""A source of evidence: the output of one detector for a whole recording or live window."""

from collections.abc import Sequence
from dataclasses import dataclass

from upstander_core.schemas.messages import Failure, Interval, SpanEvidence, WindowScore


@dataclass(frozen=True, slots=True)
class ActiveWindow:
    """A window that has a probability, because it contains motion or audio activity."""

    start_s: float
    end_s: float
    probability: float
    voice: bool


@dataclass(frozen=True, slots=True)
class EvidenceSource:
    model: str | None
    reliability: float
    windows: list[WindowScore]
    active_windows: list[ActiveWindow]
    lost_intervals: list[Interval]
    failure: Failure | None

    @classmethod
    def from_spans(cls, spans: Sequence[SpanEvidence]) -> "EvidenceSource":
        """Concatenate `spans`, which are in time order, and keep the first failure."""
        scored_span = next((span for span in spans if span.model), SpanEvidence())
        windows = [window for span in spans for window in span.windows]
        return cls(
            model=scored_span.model or None,
            reliability=scored_span.reliability,
            windows=windows,
            active_windows=[
                ActiveWindow(window.start_s, window.end_s, window.probability, window.voice)
                for window in windows
                if window.probability is not None
            ],
            lost_intervals=[interval for span in spans for interval in span.lost],
            failure=next((span.failure for span in spans if span.failure), None),
        )
