"""API models for pages, errors, events and webhooks, used by the server and the client."""

from datetime import datetime
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, Field

from upstander_core.schemas.analysis import Analysis
from upstander_core.schemas.camera import Camera
from upstander_core.schemas.incident import Incident

MAX_WAIT_S = 300

AnalysisEventType = Literal["analysis.completed", "analysis.failed", "violence.detected"]
IncidentEventType = Literal["incident.opened", "incident.closed"]
CameraEventType = Literal["camera.offline", "camera.online"]
CoverageEventType = Literal["coverage.degraded", "coverage.restored"]
EventType = Literal[AnalysisEventType, IncidentEventType, CameraEventType, CoverageEventType]
DeliveryStatus = Literal["pending", "delivered", "failed"]

_Item = TypeVar("_Item")


class Page(BaseModel, Generic[_Item]):
    items: list[_Item]
    next: str | None = Field(description="The `cursor` of the next page. Null on the last page.")


class Problem(BaseModel):
    """An error response in the format of RFC 9457."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    code: str


class AnalysisEvent(BaseModel):
    type: AnalysisEventType
    timestamp: datetime
    data: Analysis


class IncidentEvent(BaseModel):
    type: IncidentEventType
    timestamp: datetime
    data: Incident


class CameraEvent(BaseModel):
    type: CameraEventType
    timestamp: datetime
    data: Camera


class Coverage(BaseModel):
    status: Literal["ok", "overloaded", "stalled"]
    message: str


class CoverageEvent(BaseModel):
    type: CoverageEventType
    timestamp: datetime
    data: Coverage


class WebhookTestEvent(BaseModel):
    type: Literal["webhook.test"] = "webhook.test"
    timestamp: datetime
    data: dict[Literal["webhook_id"], str]


Event = AnalysisEvent | IncidentEvent | CameraEvent | CoverageEvent | WebhookTestEvent


class Webhook(BaseModel):
    id: str
    url: str
    events: list[EventType]
    created_at: datetime


class CreatedWebhook(Webhook):
    secret: str = Field(description="The key that signs every delivery. It is returned only once.")


class Delivery(BaseModel):
    id: str = Field(description="The `webhook-id` header, which is the same in every attempt.")
    type: str
    analysis_id: str | None
    incident_id: str | None = None
    status: DeliveryStatus
    attempts: int
    last_outcome: str | None
    next_attempt_at: datetime | None
    created_at: datetime
