"""Routes that report, list, read, review and delete incidents."""

from functools import partial

from fastapi import APIRouter

from upstander_core.db import incidents
from upstander_core.db.tables import IncidentRow, ViewingRow
from upstander_core.schemas.api import Page
from upstander_core.schemas.incident import Incident
from upstander_gateway.access.caller import CallerDep, require_role
from upstander_gateway.admission import AdmissionControlRoute
from upstander_gateway.dependencies import BackendDep, PathId
from upstander_gateway.footage.viewings import Viewing, load_viewing
from upstander_gateway.incidents.filters import IncidentQueryDep
from upstander_gateway.incidents.reporting import report_missed_fight
from upstander_gateway.incidents.review import Review
from upstander_gateway.lookup import require_row
from upstander_gateway.pagination import PaginatorDep
from upstander_gateway.problems import ProblemError, declare_error_responses

router = APIRouter(prefix="/incidents", tags=["incidents"])

router.add_api_route(
    "",
    report_missed_fight,
    methods=["POST"],
    status_code=201,
    responses=declare_error_responses(400, 413, 429),
    route_class_override=AdmissionControlRoute,
)


@router.get("")
def list_incidents(
    backend: BackendDep, query: IncidentQueryDep, paginator: PaginatorDep
) -> Page[Incident]:
    load_incident = partial(incidents.load_incident, settings=backend.settings)
    with backend.database.begin_read() as session:
        return paginator.read_page(session, IncidentRow, load_incident, *query.build_filters())


@router.get("/{incident_id}", responses=declare_error_responses(404))
def get_incident(backend: BackendDep, incident_id: PathId) -> Incident:
    with backend.database.begin_read() as session:
        row = require_row(session, IncidentRow, incident_id)
    return incidents.load_incident(row, backend.settings)


@router.patch("/{incident_id}", responses=declare_error_responses(400, 404, 409, 413))
def review_incident(
    backend: BackendDep, caller: CallerDep, incident_id: PathId, review: Review
) -> Incident:
    with backend.database.begin_write() as session:
        row = require_row(session, IncidentRow, incident_id, lock=True)
        review.update_incident(session, row, caller.name)
    return incidents.load_incident(row, backend.settings)


@router.delete(
    "/{incident_id}",
    status_code=204,
    dependencies=[require_role("admin")],
    responses=declare_error_responses(404, 409),
)
def delete_incident(backend: BackendDep, incident_id: PathId) -> None:
    """Delete the incident and its footage. Its entries in the viewing log are kept."""
    with backend.database.begin_write() as session:
        row = require_row(session, IncidentRow, incident_id, lock=True)
        if row.held:
            raise ProblemError(409, "held", "This incident is held. Release the hold first.")
        blob_names = incidents.delete_incident(session, row)
    for blob_name in blob_names:
        backend.blobs.delete_blob(blob_name)


@router.get("/{incident_id}/viewings", responses=declare_error_responses(404))
def list_incident_viewings(
    backend: BackendDep, incident_id: PathId, paginator: PaginatorDep
) -> Page[Viewing]:
    with backend.database.begin_read() as session:
        incident_filter = ViewingRow.subject_id == require_row(session, IncidentRow, incident_id).id
        return paginator.read_page(session, ViewingRow, load_viewing, incident_filter)
