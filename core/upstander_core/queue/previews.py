"""The queue of previews: H.264 excerpts of uploads, encoded on request and stored briefly."""

import time
from dataclasses import dataclass

from sqlalchemy import delete, update
from sqlalchemy.orm import Session

from upstander_core.db.tables import AnalysisRow, PreviewRow
from upstander_core.queue.lease_queue import LeaseQueue

PREVIEW_DURATION_S = 30
PREVIEW_TTL_S = 120

# The lease has no owner and is never renewed, because encoding a preview twice is harmless.
PREVIEW_QUEUE = LeaseQueue(
    table=PreviewRow,
    lease_column=PreviewRow.leased_until,
    duration_s=45.0,
    claim_filter=PreviewRow.clip.is_(None) & PreviewRow.failure.is_(None),
    # Newest first, because the viewer who requested an older preview may have moved past it.
    order_by=[PreviewRow.changed_at.desc()],
)


@dataclass(frozen=True, slots=True)
class PreviewRequest:
    analysis_id: str
    start_s: int


def find_preview(session: Session, request: PreviewRequest) -> PreviewRow | None:
    return session.get(PreviewRow, (request.analysis_id, request.start_s))


def request_preview(session: Session, request: PreviewRequest) -> None:
    """Enqueue `request`, unless it is already stored or its analysis has been deleted."""
    analysis = AnalysisRow.find_by_id(session, request.analysis_id, lock=True)
    if analysis and not find_preview(session, request):
        session.add(PreviewRow(analysis_id=request.analysis_id, start_s=request.start_s))


def claim_preview(session: Session) -> PreviewRequest | None:
    row = PREVIEW_QUEUE.claim_row(session)
    if row is None:
        return None
    row.changed_at = time.time()
    return PreviewRequest(row.analysis_id, row.start_s)


def finish_preview(session: Session, request: PreviewRequest, outcome: bytes | str) -> None:
    """Store `outcome`, which is either the MP4 data or an error message."""
    column = PreviewRow.clip if isinstance(outcome, bytes) else PreviewRow.failure
    session.execute(
        update(PreviewRow)
        .filter_by(analysis_id=request.analysis_id, start_s=request.start_s)
        .values({column: outcome, PreviewRow.changed_at: time.time()})
    )


def delete_expired_previews(session: Session) -> None:
    session.execute(delete(PreviewRow).where(PreviewRow.changed_at < time.time() - PREVIEW_TTL_S))
