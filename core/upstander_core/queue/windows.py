"""The queue of live windows.

A window passes through the video service, then the audio service if it has audio, and then the
fusion service. The `service` column holds its current stage.
"""

import time
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, and_, delete, func, select, update
from sqlalchemy.orm import Session

from upstander_core.db.locks import build_skip_locked_filter
from upstander_core.db.tables import WindowRow
from upstander_core.queue.lease_queue import NOW, OWNER, Lease, LeaseQueue
from upstander_core.schemas import wire
from upstander_core.schemas.messages import Medium, QueueName, SpanEvidence

# The limit applies to each camera, and counts only windows that no worker has claimed yet.
MAX_QUEUED_WINDOWS = 3
_WINDOW_TTL_S = 20.0
_AUDIO_TIMEOUT_S = 1.0

# The owner of a lease is a service, not a worker. Leases are never renewed.
_WINDOW_QUEUE = LeaseQueue(
    table=WindowRow,
    id_column=WindowRow.id,
    lease_column=WindowRow.leased_until,
    duration_s=8.0,
    owner_column=WindowRow.service,
    claim_filter=WindowRow.service == OWNER,
    # After `_AUDIO_TIMEOUT_S`, fusion claims the window with video evidence only, so that a slow
    # or dead audio service does not delay an alert.
    preemption_filter=and_(
        OWNER == "fusion", WindowRow.service == "audio", WindowRow.due_at < NOW - _AUDIO_TIMEOUT_S
    ),
    order_by=[WindowRow.due_at, WindowRow.started_at],
)


@dataclass(frozen=True, slots=True)
class LiveWindow:
    """A claimed window. Its video and audio evidence are encoded SpanEvidence messages."""

    id: str
    camera_id: str
    started_at: float
    has_audio: bool
    clip: bytes = field(repr=False, compare=False)
    video_evidence: bytes | None
    audio_evidence: bytes | None

    analysis_id = None


def enqueue_window(
    session: Session, camera_id: str, started_at: float, clip: bytes, has_audio: bool
) -> int:
    """Enqueue a window. Return how many older windows exceeded the limit and were dropped."""
    unclaimed_rows = session.scalars(
        select(WindowRow)
        .where(_build_unclaimed_filter(camera_id))
        .order_by(WindowRow.started_at)
        .with_for_update(skip_locked=True)
    ).all()
    dropped_count = max(0, len(unclaimed_rows) + 1 - MAX_QUEUED_WINDOWS)
    if dropped_count:
        # The camera keeps its position in the queue.
        unclaimed_rows[dropped_count].due_at = unclaimed_rows[0].due_at
        for row in unclaimed_rows[:dropped_count]:
            session.delete(row)
    session.add(
        WindowRow(
            camera_id=camera_id,
            started_at=started_at,
            has_sound=has_audio,
            due_at=time.time(),
            clip=clip,
        )
    )
    return dropped_count


def claim_window(session: Session, service: QueueName) -> LiveWindow | None:
    row = _WINDOW_QUEUE.claim_row(session, owner=service)
    if row is None:
        return None
    if service == "video":
        # Move the camera to the back of the queue: under overload, cameras are served round-robin.
        same_camera = build_skip_locked_filter(WindowRow.id, _build_unclaimed_filter(row.camera_id))
        session.execute(update(WindowRow).where(same_camera).values(due_at=time.time()))
    return LiveWindow(
        row.id, row.camera_id, row.started_at, row.has_sound, row.clip, row.seen, row.heard
    )


def advance_window_stage(
    session: Session, window: LiveWindow, medium: Medium, evidence: SpanEvidence
) -> QueueName:
    """Store the `evidence` of `medium`, and return the service that processes the window next."""
    next_service: QueueName = "audio" if medium == "video" and window.has_audio else "fusion"
    evidence_column = WindowRow.seen if medium == "video" else WindowRow.heard
    _WINDOW_QUEUE.finish_lease(
        session,
        Lease(window.id, medium),
        service=next_service,
        due_at=time.time(),
        **{evidence_column.key: wire.encode_message(evidence)},
    )
    return next_service


def delete_window(session: Session, window: LiveWindow) -> None:
    session.execute(delete(WindowRow).filter_by(id=window.id))


def delete_expired_windows(session: Session) -> int:
    """Delete the windows that were not classified within `_WINDOW_TTL_S`. Return their count."""
    cutoff = time.time() - _WINDOW_TTL_S
    is_expired = build_skip_locked_filter(WindowRow.id, WindowRow.started_at < cutoff)
    return len(session.scalars(delete(WindowRow).where(is_expired).returning(WindowRow.id)).all())


def count_queued_windows(session: Session) -> int:
    return session.execute(select(func.count()).select_from(WindowRow)).scalar_one()


def _build_unclaimed_filter(camera_id: str) -> ColumnElement[bool]:
    return and_(
        WindowRow.camera_id == camera_id, WindowRow.service == "video", WindowRow.leased_until == 0
    )
