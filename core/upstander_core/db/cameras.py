"""Stores and loads cameras, and derives their current state."""

import time
from functools import lru_cache

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from upstander_core.config.settings import Settings
from upstander_core.db.heartbeats import TIMEOUT_S
from upstander_core.db.tables import CameraRow, TrialEpisodeRow
from upstander_core.schemas.camera import Camera, CameraDefinition
from upstander_core.schemas.camera_address import redact_camera_url
from upstander_core.schemas.messages import Failure
from upstander_core.schemas.schedule import is_within_schedule

# A requested snapshot is deleted from the camera's row after this time.
SNAPSHOT_TTL_S = 6.0
_UNWATCHED_FAULT = Failure("unwatched", "No cameras service is monitoring this camera.")
_parse_definition_json = lru_cache(maxsize=4096)(CameraDefinition.model_validate_json)


def find_camera_by_name(session: Session, name: str | None) -> CameraRow | None:
    return session.scalar(select(CameraRow).filter_by(name=name))


def count_cameras(session: Session) -> int:
    return session.execute(select(func.count()).select_from(CameraRow)).scalar_one()


def parse_definition(row: CameraRow) -> CameraDefinition:
    return _parse_definition_json(row.definition)


def add_camera(session: Session, definition: CameraDefinition) -> CameraRow:
    session.add(row := CameraRow(name=definition.name, definition=definition.model_dump_json()))
    session.flush()
    return row


def update_definition(session: Session, row: CameraRow, definition: CameraDefinition) -> None:
    """Replace the definition. Starting a trial discards the data of the previous trial."""
    if definition.trial and not parse_definition(row).trial:
        row.trial_watched_s = 0.0
        session.execute(delete(TrialEpisodeRow).filter_by(camera_id=row.id))
    row.name, row.definition = definition.name, definition.model_dump_json()
    session.flush()


def is_armed(row: CameraRow, settings: Settings) -> bool:
    now = time.time()
    return row.snoozed_until <= now and is_within_schedule(
        parse_definition(row).schedule, settings.to_local_time(now)
    )


def get_camera_fault(row: CameraRow) -> Failure | None:
    if max(row.leased_until, (row.seen_at or row.created_at) + TIMEOUT_S) < time.time():
        return _UNWATCHED_FAULT
    return Failure(row.fault_code, row.fault_message or "") if row.fault_code else None


def load_camera(row: CameraRow, settings: Settings) -> Camera:
    definition, now = parse_definition(row), time.time()
    return Camera.model_validate(
        dict(definition)
        | {
            "id": row.id,
            "url": redact_camera_url(definition.url),
            "status": row.status,
            "fault": get_camera_fault(row),
            "armed": is_armed(row, settings),
            "snoozed_until": row.snoozed_until if row.snoozed_until > now else None,
            "seen_at": row.seen_at,
            "windows_dropped": row.windows_dropped,
            "from_settings": row.from_settings,
            "created_at": row.created_at,
        }
    )
