"""Stores and loads analyses."""

from datetime import UTC, datetime

from sqlalchemy import delete
from sqlalchemy.orm import Session

from upstander_core.db import outbox
from upstander_core.db.tables import AnalysisRow, JobRow
from upstander_core.schemas.analysis import ENDED_STATUSES, Analysis
from upstander_core.schemas.api import AnalysisEvent, AnalysisEventType


def add_analysis(
    session: Session,
    analysis: Analysis,
    idempotency_key: str | None = None,
    fingerprint: str | None = None,
    owner: str | None = None,
) -> None:
    """Store a new analysis and its first job, which splits the file into spans."""
    created_at = analysis.created_at.timestamp()
    session.add(
        AnalysisRow(
            id=analysis.id,
            created_at=created_at,
            status=analysis.status,
            camera=analysis.camera,
            reference=analysis.reference,
            recorded_at=analysis.recorded_at.timestamp() if analysis.recorded_at else None,
            idempotency_key=idempotency_key,
            fingerprint=fingerprint,
            owner=owner,
            summary=analysis.model_dump_json(),
            document=analysis.model_dump_json(),
        )
    )
    session.flush()
    session.add(JobRow(analysis_id=analysis.id, service="video", due_at=created_at))


def load_analysis(row: AnalysisRow, windows: bool = True) -> Analysis:
    stored = Analysis.model_validate_json(row.document if windows else row.summary)
    return stored.model_copy(update={"status": row.status, "progress": row.progress})


def store_analysis_result(session: Session, analysis: Analysis) -> int | None:
    """Store the result and enqueue its webhook events in the same transaction.

    Return the number of deliveries, or None if the analysis was deleted or has already ended.
    """
    row = AnalysisRow.find_by_id(session, analysis.id, lock=True)
    if row is None or row.status in ENDED_STATUSES:
        return None
    summary = analysis.copy_without_windows()
    row.status, row.violent, row.progress = analysis.status, analysis.violent, analysis.progress
    row.summary, row.document = summary.model_dump_json(), analysis.model_dump_json()
    session.execute(delete(JobRow).where(JobRow.analysis_id == analysis.id))
    event_types: list[AnalysisEventType] = ["violence.detected"] if analysis.violent else []
    event_types.append("analysis.completed" if analysis.status == "done" else "analysis.failed")
    now = datetime.now(UTC)
    events = (
        AnalysisEvent(type=event_type, timestamp=now, data=summary) for event_type in event_types
    )
    return outbox.enqueue_webhook_events(session, *events)
