"""The incident model that the API and webhooks return."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

# The duration that a clip includes before and after the violence.
CLIP_MARGIN_S = 5.0
MAX_CLIP_DURATION_S = 600.0

IncidentSource = Literal["camera", "upload", "reported"]
IncidentStatus = Literal["open", "closed"]
Decision = Literal["confirmed", "dismissed"]
Footage = Literal["pending", "partial", "ready", "lost", "deleted"]
UNFINISHED_FOOTAGE: tuple[Footage, ...] = ("pending", "partial")


class Note(BaseModel):
    text: str
    author: str
    created_at: datetime


class Incident(BaseModel):
    id: str
    status: IncidentStatus
    source: IncidentSource
    camera: str | None
    camera_id: str | None
    location: str | None
    group: str | None
    analysis_id: str | None
    offset_s: float | None = Field(description="The incident's start time within an uploaded file.")
    started_at: datetime
    ended_at: datetime = Field(description="The end of the last violent window so far.")
    peak_at: datetime
    probability: float | None = Field(
        description="The peak probability. Null if staff reported the incident."
    )
    box: tuple[float, ...] | None
    silent: bool = Field(
        description="True if no alert was sent: the camera was in a trial, or staff reported it."
    )
    acknowledged_at: datetime | None
    acknowledged_by: str | None
    decision: Decision | None
    decided_by: str | None
    notes: list[Note]
    held: bool = Field(description="True if the footage is kept beyond the retention period.")
    footage: Footage
    footage_note: str | None = Field(description="Why the clip is missing or truncated.")
    clip_started_at: datetime | None
    clip_sha256: str | None = Field(
        description="The clip's digest, which can change until `footage` is ready."
    )
    link: str = Field(description="The URL of the incident's page in the console.")
    created_at: datetime
