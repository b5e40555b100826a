"""Builds the text of notifications, which is short enough for an SMS."""

from pydantic import BaseModel

from upstander_core.config.settings import Settings
from upstander_core.schemas.api import CameraEvent, CoverageEvent
from upstander_core.schemas.incident import Incident

# Chat services interpret @everyone and <!channel> even in plain text, so these characters are
# replaced with similar ones.
_MENTION_ESCAPES = str.maketrans("@<>", "\uff20\u2039\u203a")


class Notification(BaseModel):
    title: str
    body: str


TEST_NOTIFICATION = Notification(
    title="Upstander test", body="This is a test. Nothing has happened."
)


def build_incident_notification(
    incident: Incident, settings: Settings, escalated: bool
) -> Notification:
    location = _format_location(incident.camera, incident.location) or "No camera named"
    start_time = settings.to_local_time(incident.started_at.timestamp()).strftime(
        "%a %d %b %H:%M:%S %Z"
    )
    title = "Possible fight" + (" in an uploaded clip" if incident.source == "upload" else "")
    return Notification(
        title=f"Still unanswered: {title.lower()}" if escalated else title,
        body=f"{location}, {start_time}. Please look: {incident.link}",
    )


def build_fault_notification(event: CameraEvent | CoverageEvent) -> Notification:
    title = event.type.replace(".", " ").capitalize()
    if isinstance(event, CoverageEvent):
        return Notification(title=title, body=event.data.message)
    camera = event.data
    description = camera.fault.message if camera.fault else "It is watched again."
    return Notification(
        title=title, body=f"{_format_location(camera.name, camera.location)}: {description}"
    )


def _format_location(camera: str | None, location: str | None) -> str:
    return ", ".join(filter(None, [camera, location])).translate(_MENTION_ESCAPES)
