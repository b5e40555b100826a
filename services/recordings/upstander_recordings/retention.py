"""Deletes footage, previews and database records whose retention period has expired."""

import time
from collections.abc import Callable

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from upstander_core.db import incidents
from upstander_core.db.locks import build_skip_locked_filter
from upstander_core.db.tables import AnalysisRow, IncidentRow, RecordingChunkRow, ViewingRow
from upstander_core.queue import previews
from upstander_core.runtime.backend import Backend
from upstander_core.runtime.periodic import start_retention_task
from upstander_core.schemas.analysis import ENDED_STATUSES
from upstander_core.schemas.incident import UNFINISHED_FOOTAGE
from upstander_core.storage.blobs.names import parse_incident_id

# A blob is stored before its row, so a recent blob without a row may not be an orphan.
_GRACE_PERIOD_S = 600
# Small batches keep SQLite's single write lock from being held for long.
_BATCH_SIZE = 200


def start_retention_tasks(backend: Backend) -> None:
    settings = backend.settings
    start_retention_task(lambda: delete_expired_footage(backend), settings.retention_hours * 3600)
    start_retention_task(lambda: delete_expired_previews(backend), previews.PREVIEW_TTL_S)
    if settings.analysis_retention_days:
        start_retention_task(lambda: delete_expired_records(backend), settings.analysis_retention_s)


def delete_expired_footage(backend: Backend) -> None:
    """Delete expired footage. Listing the blob store also finds the orphans that a crash left."""
    now, retention_s = time.time(), backend.settings.retention_hours * 3600
    is_expired = (IncidentRow.created_at < now - retention_s) & (IncidentRow.footage != "deleted")
    _prune_incidents(backend, is_expired, incidents.delete_footage)
    for blob_name, stored_at in backend.blobs.list_blobs():
        age_s = now - stored_at
        if age_s >= retention_s:
            with backend.database.begin_read() as session:
                is_unused = _is_blob_unused(session, blob_name, age_s)
            if is_unused:
                backend.blobs.delete_blob(blob_name)


def delete_expired_previews(backend: Backend) -> None:
    with backend.database.begin_write() as session:
        previews.delete_expired_previews(session)


def delete_expired_records(backend: Backend) -> None:
    """Delete expired incidents and analyses, and expired viewings of no remaining incident."""
    cutoff = time.time() - backend.settings.analysis_retention_s
    _prune_incidents(backend, IncidentRow.created_at < cutoff, incidents.delete_incident)
    _delete_analyses(backend, cutoff)
    has_no_incident = ViewingRow.subject_id.not_in(select(IncidentRow.id))
    with backend.database.begin_write() as session:
        session.execute(delete(ViewingRow).where(ViewingRow.created_at < cutoff, has_no_incident))


def _is_blob_unused(session: Session, blob_name: str, age_s: float) -> bool:
    if session.scalar(select(RecordingChunkRow.number).filter_by(blob=blob_name).limit(1)):
        return False
    if incident_id := parse_incident_id(blob_name):
        incident = IncidentRow.find_by_id(session, incident_id)
        is_referenced = incident and blob_name in (incident.clip_blob, incident.snapshot_blob)
        return not is_referenced and age_s > _GRACE_PERIOD_S
    analysis = AnalysisRow.find_by_id(session, blob_name)
    return analysis.status in ENDED_STATUSES if analysis else age_s > _GRACE_PERIOD_S


def _prune_incidents(
    backend: Backend,
    is_expired: ColumnElement[bool],
    prune_incident: Callable[[Session, IncidentRow], list[str]],
) -> None:
    """Prune each expired incident that is not held, and delete the blobs that are returned."""
    # An incident whose clip is unfinished gets a grace period, so that it can be held in time.
    is_settled = IncidentRow.footage.not_in(UNFINISHED_FOOTAGE) | (
        IncidentRow.closed_at < time.time() - _GRACE_PERIOD_S
    )
    query = select(IncidentRow).where(is_expired, is_settled, ~IncidentRow.held).limit(_BATCH_SIZE)
    while True:
        with backend.database.begin_write() as session:
            rows = session.scalars(query.with_for_update(skip_locked=True)).all()
            blob_names = [name for row in rows for name in prune_incident(session, row)]
        for blob_name in blob_names:
            backend.blobs.delete_blob(blob_name)
        if not rows:
            return


def _delete_analyses(backend: Backend, cutoff: float) -> None:
    query = select(AnalysisRow.id).where(
        AnalysisRow.created_at < cutoff, AnalysisRow.status.in_(ENDED_STATUSES)
    )
    while True:
        with backend.database.begin_read() as session:
            analysis_ids = session.scalars(query.limit(_BATCH_SIZE)).all()
        if not analysis_ids:
            return
        for analysis_id in analysis_ids:
            backend.blobs.delete_blob(analysis_id)
        in_batch = build_skip_locked_filter(AnalysisRow.id, AnalysisRow.id.in_(analysis_ids))
        with backend.database.begin_write() as session:
            session.execute(delete(AnalysisRow).where(in_batch))
