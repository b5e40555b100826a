"""The trained part of a detector, which maps a proposal's features to a calibrated probability."""

from abc import abstractmethod
from collections.abc import Sequence, Sized
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from upstander_core.media.arrays import FloatArray
from upstander_core.schemas.messages import SpanEvidence, WindowScore
from upstander_ml.proposals.observations import Observation, SpanFeatures

# The training data is too small to distinguish probabilities beyond this logit.
_MAX_LOGIT = 9.0


class FrozenModel(BaseModel):
    """An immutable model that rejects unknown fields and non-finite numbers."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Head(FrozenModel):
    """The base class of heads. A head file contains only data, so loading it cannot run code."""

    format: Literal[1] = 1
    detector: str = ""
    trained_on: dict[str, int] = Field(default={}, description="The clip count of each set.")
    reliability: float = Field(default=1.0, ge=0, le=1)
    calibration_slope: float = 1.0
    calibration_intercept: float = 0.0

    @abstractmethod
    def compute_logits(self, proposals: Sequence[FloatArray]) -> FloatArray:
        """Return one uncalibrated logit for each proposal's features, with shape (proposals,)."""

    def get_deciding_layer(self, features: FloatArray) -> str:
        """Return the layer that scored one proposal, or "" if the head has only one layer."""
        return ""

    def compute_probabilities(self, proposals: Sequence[FloatArray]) -> FloatArray:
        logits = (
            self.calibration_slope * self.compute_logits(proposals) + self.calibration_intercept
        )
        return np.asarray(1 / (1 + np.exp(-np.clip(logits, -_MAX_LOGIT, _MAX_LOGIT))))

    def score_span(self, span: SpanFeatures) -> SpanEvidence:
        windows = tuple(map(self._score_window, span.windows))
        return SpanEvidence(self.detector, self.reliability, windows, span.lost, span.failure)

    def to_bytes(self) -> bytes:
        return self.model_dump_json().encode() + b"\n"

    @classmethod
    def read_file(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())

    def _score_window(self, window: Observation[FloatArray]) -> WindowScore:
        """Give the window the probability and the box of its highest-scoring proposal."""
        start_s, end_s = window.interval.start_s, window.interval.end_s
        if not window.proposals:
            return WindowScore(
                start_s, end_s, voice=window.voice, visibility_fault=window.visibility_fault
            )
        probabilities = self.compute_probabilities(
            [proposal.inputs for proposal in window.proposals]
        )
        top_proposal = window.proposals[probabilities.argmax()]
        return WindowScore(
            start_s,
            end_s,
            float(probabilities.max()),
            top_proposal.box,
            window.voice,
            self.get_deciding_layer(top_proposal.inputs),
            window.visibility_fault,
        )


def check_field_length(name: str, values: Sized, expected_length: int) -> None:
    if len(values) != expected_length:
        raise ValueError(f"{name} has length {len(values)}, expected {expected_length}")
