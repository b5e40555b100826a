"""Read and delete analyses with the caller's permissions.

An uploader gets 404 for another caller's analysis, as if it did not exist.
"""

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from upstander_core.db import analyses, incidents
from upstander_core.db.tables import AnalysisRow, IncidentRow
from upstander_core.runtime.backend import Backend
from upstander_core.schemas.analysis import Analysis
from upstander_core.schemas.incident import UNFINISHED_FOOTAGE
from upstander_core.storage.blobs.names import is_analysis_id
from upstander_gateway.access.caller import Caller
from upstander_gateway.lookup import build_not_found_error, require_found
from upstander_gateway.problems import ProblemError


def build_visibility_filters(caller: Caller) -> list[ColumnElement[bool]]:
    return [] if caller.has_role("reviewer") else [AnalysisRow.owner == caller.key_id]


def read_analysis_as_caller(caller: Caller, backend: Backend, analysis_id: str) -> Analysis:
    query = select(AnalysisRow).filter_by(id=analysis_id).where(*build_visibility_filters(caller))
    with backend.database.begin_read() as session:
        return analyses.load_analysis(require_found(session.scalar(query), "analysis", analysis_id))


def delete_analysis_as_caller(caller: Caller, backend: Backend, analysis_id: str) -> None:
    footage_blob_names = []
    with backend.database.begin_write() as session:
        if row := AnalysisRow.find_by_id(session, analysis_id, lock=True):
            _check_delete_permission(caller, row)
            footage_blob_names = _delete_incident_footage(session, analysis_id)
            session.delete(row)
    # Delete the blobs even if there is no row: this request may be a retry of one that deleted the
    # row and then failed in the blob store.
    if is_analysis_id(analysis_id):
        for blob_name in (analysis_id, *footage_blob_names):
            backend.blobs.delete_blob(blob_name)
    if row is None:
        raise build_not_found_error("analysis", analysis_id)


def _check_delete_permission(caller: Caller, row: AnalysisRow) -> None:
    if caller.has_role("admin") or row.owner == caller.key_id:
        return
    if not caller.has_role("reviewer"):
        raise build_not_found_error("analysis", row.id)
    raise ProblemError(403, "forbidden", "Only an admin may delete another key's upload.")


def _delete_incident_footage(session: Session, analysis_id: str) -> list[str]:
    """Mark the footage of incidents that are not held as deleted, and return its blob names."""
    rows = session.scalars(
        select(IncidentRow).filter_by(analysis_id=analysis_id).with_for_update()
    ).all()
    if any(row.held and row.footage in UNFINISHED_FOOTAGE for row in rows):
        detail = "The clip of a held incident is still being extracted from this upload."
        raise ProblemError(409, "held", detail)
    return [
        blob_name
        for row in rows
        if not row.held
        for blob_name in incidents.delete_footage(session, row)
    ]
