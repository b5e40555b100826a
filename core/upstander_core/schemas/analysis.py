"""The analysis model that the API, webhooks, the CLI and the Python API return."""

import uuid
from datetime import UTC, datetime
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, Field

from upstander_core.schemas.messages import Failure

Status = Literal["queued", "running", "done", "failed"]
OPEN_STATUSES: tuple[Status, ...] = ("queued", "running")
ENDED_STATUSES: tuple[Status, ...] = ("done", "failed")
EvidenceStatus = Literal["analysed", "absent", "silent", "disabled", "failed"]
Scene = Literal["violence", "play", "argument", "calm"]


class Segment(BaseModel):
    start_s: float
    end_s: float
    probability: float


class VideoWindow(Segment):
    box: tuple[float, ...] | None = Field(
        description="Left, top, right and bottom, as fractions of the displayed frame."
        " Null if the window has no motion."
    )
    fused_probability: float = Field(
        description="The probability after fusion with the audio around this window."
    )
    decided_by: str | None = Field(
        default=None,
        exclude_if=lambda value: value is None,
        description="Set by dt-svm: the decision tree rule, or the SVM, that gave the probability.",
    )


class AudioWindow(Segment):
    voice: bool


class ReportedMasses(BaseModel):
    violent: float
    nonviolent: float
    unknown: float


_Window = TypeVar("_Window", VideoWindow, AudioWindow)


class SourceEvidence(BaseModel, Generic[_Window]):
    status: EvidenceStatus
    model: str | None = None
    probability: float | None = None
    masses: ReportedMasses | None = Field(
        None, description="This source's input to the fusion rule."
    )
    windows: list[_Window] | None = Field(
        None,
        exclude_if=lambda windows: windows is None,
        description="Omitted in lists and webhook events.",
    )


class VideoEvidence(SourceEvidence[VideoWindow]):
    pass


class AudioEvidence(SourceEvidence[AudioWindow]):
    pass


class Evidence(BaseModel):
    video: VideoEvidence
    audio: AudioEvidence


class Fusion(BaseModel):
    rule: str
    conflict: float
    belief: float
    plausibility: float


class AnalysisWarning(BaseModel):
    code: str
    message: str
    start_s: float | None = None
    end_s: float | None = None


class Analysis(BaseModel):
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    status: Status = "queued"
    violent: bool | None = Field(default=None, description="Null unless video was classified.")
    probability: float | None = None
    scene: Scene | None = None
    duration_s: float | None = None
    progress: float = Field(default=0.0, description="The completed fraction of the work.")
    file: str | None = None
    camera: str | None = None
    reference: str | None = None
    recorded_at: datetime | None = None
    created_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    segments: list[Segment] = []
    evidence: Evidence | None = None
    fusion: Fusion | None = None
    warnings: list[AnalysisWarning] = []
    error: Failure | None = None

    @property
    def ended(self) -> bool:
        return self.status in ENDED_STATUSES

    def copy_without_windows(self) -> "Analysis":
        window_fields = {"evidence": {"video": {"windows"}, "audio": {"windows"}}}
        return Analysis.model_validate(self.model_dump(exclude=window_fields))
