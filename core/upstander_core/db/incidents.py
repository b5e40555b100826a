"""Opens, closes, loads and deletes incidents."""

import time
from datetime import UTC, datetime
from functools import partial

from sqlalchemy import delete
from sqlalchemy.orm import Session

from upstander_core.config.settings import Settings
from upstander_core.db import cameras, outbox
from upstander_core.db.notifications import build_incident_notification
from upstander_core.db.tables import CameraRow, IncidentRow, RecordingChunkRow
from upstander_core.schemas.api import IncidentEvent, IncidentEventType
from upstander_core.schemas.channels import build_incident_routes
from upstander_core.schemas.incident import Incident
from upstander_core.storage.blobs.names import parse_incident_id


def load_incident(row: IncidentRow, settings: Settings) -> Incident:
    column_values = {name: getattr(row, name) for name in Incident.model_fields if name != "link"}
    return Incident(**column_values, link=f"{settings.console_url}/incidents/{row.id}")


def open_incident(
    session: Session, settings: Settings, row: IncidentRow, camera: CameraRow | None
) -> None:
    """Store a new incident and enqueue its alerts in the same transaction.

    The camera's name, location and group are copied, so later edits do not affect the incident.
    """
    if camera:
        definition = cameras.parse_definition(camera)
        row.camera_id, row.camera = camera.id, definition.name
        row.location, row.group = definition.location, definition.group
    session.add(row)
    session.flush()
    if not row.silent:
        incident = _enqueue_incident_event(session, settings, row, "incident.opened")
        routes = build_incident_routes(
            settings.channels, row.group, settings.to_local_time(time.time())
        )
        build_notification = partial(build_incident_notification, incident, settings)
        outbox.enqueue_notifications(session, routes, "incident.opened", build_notification, row.id)


def compute_start_time(recorded_at: datetime | None, offset_s: float, uploaded_at: float) -> float:
    """Return the Unix time of `offset_s` in a file, or `uploaded_at` if it is unknown.

    An implausible `recorded_at` counts as unknown: some clients send the year 1 for a missing time.
    """
    if recorded_at and recorded_at.year in range(1971, 2200):
        return recorded_at.timestamp() + offset_s
    return uploaded_at


def record_file_incident(
    session: Session, settings: Settings, row: IncidentRow, blob_name: str
) -> None:
    """Open and immediately close an incident whose whole recording is in `blob_name`."""
    row.recorded_until = float("inf")
    open_incident(session, settings, row, cameras.find_camera_by_name(session, row.camera))
    add_recording_chunk(session, row, blob_name, row.started_at - (row.offset_s or 0))
    close_incident(session, settings, row)


def close_incident(session: Session, settings: Settings, row: IncidentRow) -> None:
    row.status, row.closed_at = "closed", time.time()
    if not row.silent:
        _enqueue_incident_event(session, settings, row, "incident.closed")


def _enqueue_incident_event(
    session: Session, settings: Settings, row: IncidentRow, event_type: IncidentEventType
) -> Incident:
    incident = load_incident(row, settings)
    outbox.enqueue_webhook_events(
        session, IncidentEvent(type=event_type, timestamp=datetime.now(UTC), data=incident)
    )
    return incident


def add_recording_chunk(
    session: Session, row: IncidentRow, blob_name: str, started_at: float
) -> None:
    session.add(RecordingChunkRow(incident_id=row.id, blob=blob_name, started_at=started_at))


def delete_recording_chunks(session: Session, row: IncidentRow) -> list[str]:
    """Delete the chunk rows, and return the names of the blobs to delete after the commit.

    An upload's blob is not returned, because it belongs to the analysis.
    """
    statement = (
        delete(RecordingChunkRow).filter_by(incident_id=row.id).returning(RecordingChunkRow.blob)
    )
    return [blob_name for blob_name in session.scalars(statement) if parse_incident_id(blob_name)]


def delete_footage(session: Session, row: IncidentRow) -> list[str]:
    """Mark the footage as deleted. Return the names of the blobs to delete after the commit."""
    blob_names = [
        *delete_recording_chunks(session, row),
        *filter(None, [row.clip_blob, row.snapshot_blob]),
    ]
    row.footage, row.clip_blob, row.snapshot_blob = "deleted", None, None
    return blob_names


def delete_incident(session: Session, row: IncidentRow) -> list[str]:
    """Delete the incident. Return the names of the blobs to delete after the commit."""
    blob_names = delete_footage(session, row)
    outbox.cancel_escalation(session, row.id)
    session.delete(row)
    return blob_names
