"""Worker heartbeats, which show whether each service is running."""

import time
from collections import Counter

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from upstander_core.config.settings import Settings
from upstander_core.db.locks import build_skip_locked_filter
from upstander_core.db.tables import CameraRow, HeartbeatRow

INTERVAL_S = 2.0
TIMEOUT_S = 3 * INTERVAL_S
_RETENTION_S = 10 * TIMEOUT_S


def record_heartbeat(session: Session, worker_id: str, service: str) -> None:
    """Store the heartbeat of `worker_id`, and delete those older than `_RETENTION_S`."""
    now = time.time()
    session.merge(HeartbeatRow(worker_id=worker_id, service=service, seen_at=now))
    is_expired = build_skip_locked_filter(
        HeartbeatRow.worker_id, HeartbeatRow.seen_at < now - _RETENTION_S
    )
    session.execute(delete(HeartbeatRow).where(is_expired))


def delete_heartbeat(session: Session, worker_id: str) -> None:
    session.execute(delete(HeartbeatRow).filter_by(worker_id=worker_id))


def count_live_workers(session: Session, since: float = 0.0) -> Counter[str]:
    """Count each service's workers with a heartbeat within `TIMEOUT_S` and after `since`."""
    is_recent = HeartbeatRow.seen_at > max(since, time.time() - TIMEOUT_S)
    return Counter(session.scalars(select(HeartbeatRow.service).where(is_recent)))


def list_expected_services(session: Session, settings: Settings) -> list[str]:
    """List the services that must be running.

    The recordings service is always required: without it, no clip is extracted and no expired
    footage is deleted. The cameras service is required only if a camera is defined.
    """
    services = [*settings.services, "recordings"]
    if settings.cameras or session.scalar(select(CameraRow.number).limit(1)):
        services.append("cameras")
    return services
