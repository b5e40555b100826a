"""Routes that serve or export incident footage. Each one writes to the viewing log."""

from typing import Annotated

from fastapi import APIRouter, Depends
from fastapi.responses import StreamingResponse
from sqlalchemy import select

from upstander_core.db import incidents
from upstander_core.db.tables import IncidentRow, ViewingRow
from upstander_gateway.access.caller import require_role
from upstander_gateway.dependencies import BackendDep, PathId
from upstander_gateway.footage.polling import WaitTimeout, wait_for_footage
from upstander_gateway.footage.serving import (
    PARTIAL_CONTENT_RESPONSE,
    build_footage_gone_error,
    declare_file_responses,
    open_blob,
    read_chunks,
    serve_blob,
)
from upstander_gateway.footage.viewings import FootageType, ViewingLog, ViewingLogDep, load_viewing
from upstander_gateway.incidents.archives import (
    ArchiveEntry,
    build_metadata_entries,
    build_zip_response,
    generate_training_entries,
)
from upstander_gateway.lookup import require_row

router = APIRouter(tags=["incidents"], default_response_class=StreamingResponse)


async def _wait_for_clip_extraction(
    backend: BackendDep, incident_id: PathId, timeout_s: WaitTimeout
) -> IncidentRow:
    """Return the incident's row as soon as its `footage` is no longer "pending"."""

    def load_row_unless_pending() -> IncidentRow | None:
        with backend.database.begin_read() as session:
            row = require_row(session, IncidentRow, incident_id)
        return None if row.footage == "pending" else row

    return await wait_for_footage(
        load_row_unless_pending, timeout_s, "The footage is still being prepared."
    )


ExtractedIncidentDep = Annotated[IncidentRow, Depends(_wait_for_clip_extraction)]


@router.get(
    "/incidents/{incident_id}/clip",
    responses=declare_file_responses("video/mp4", 404, 409, 410, 416) | PARTIAL_CONTENT_RESPONSE,
)
def get_clip(row: ExtractedIncidentDep, viewing_log: ViewingLogDep) -> StreamingResponse:
    return _serve_footage(row, row.clip_blob, "clip", "video/mp4", viewing_log)


@router.get(
    "/incidents/{incident_id}/snapshot",
    responses=declare_file_responses("image/jpeg", 404, 409, 410),
)
def get_snapshot(row: ExtractedIncidentDep, viewing_log: ViewingLogDep) -> StreamingResponse:
    return _serve_footage(row, row.snapshot_blob, "snapshot", "image/jpeg", viewing_log)


def _serve_footage(
    row: IncidentRow,
    blob_name: str | None,
    footage_type: FootageType,
    media_type: str,
    viewing_log: ViewingLog,
) -> StreamingResponse:
    if blob_name is None:
        raise build_footage_gone_error(row.footage_note if row.footage == "lost" else None)
    file = open_blob(viewing_log.backend.blobs, blob_name)
    viewing_log.record_viewing(footage_type, "incident", row.id)
    return serve_blob(viewing_log.request, file, blob_name, media_type)


@router.get(
    "/incidents/{incident_id}/export",
    responses=declare_file_responses("application/zip", 404, 409, 410),
)
def export_incident(
    backend: BackendDep, row: ExtractedIncidentDep, viewing_log: ViewingLogDep
) -> StreamingResponse:
    """Export the incident and its viewing log, with its clip and snapshot if they still exist."""
    blob_names_by_path = {"clip.mp4": row.clip_blob, "snapshot.jpg": row.snapshot_blob}
    footage_entries: list[ArchiveEntry] = [
        (path, read_chunks(open_blob(backend.blobs, blob_name)))
        for path, blob_name in blob_names_by_path.items()
        if blob_name
    ]
    viewing_log.record_viewing("export", "incident", row.id)
    query = select(ViewingRow).filter_by(subject_id=row.id).order_by(ViewingRow.number)
    with backend.database.begin_read() as session:
        viewings = list(map(load_viewing, session.scalars(query)))
    incident = incidents.load_incident(row, backend.settings)
    entries = [*build_metadata_entries(incident, viewings), *footage_entries]
    return build_zip_response(f"incident-{row.id}", entries)


@router.get(
    "/decisions/export",
    dependencies=[require_role("admin")],
    responses=declare_file_responses("application/zip"),
)
def export_decisions(backend: BackendDep, viewing_log: ViewingLogDep) -> StreamingResponse:
    """Export the clips of confirmed and dismissed incidents as a dataset for `upstander train`."""
    query = select(IncidentRow).where(
        IncidentRow.decision.is_not(None), IncidentRow.footage == "ready"
    )
    with backend.database.begin_read() as session:
        decided_rows = session.scalars(query.order_by(IncidentRow.number)).all()
    viewing_log.record_viewing("training export", "incident", *(row.id for row in decided_rows))
    return build_zip_response("decisions", generate_training_entries(backend.blobs, decided_rows))
