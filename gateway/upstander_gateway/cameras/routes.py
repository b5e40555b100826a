"""Routes that manage cameras, and report their trials, snapshots and coverage."""

import time
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from upstander_core.db import cameras, coverage
from upstander_core.db.tables import CameraRow, TrialEpisodeRow
from upstander_core.schemas.api import Coverage, Page
from upstander_core.schemas.camera import Camera, CameraDefinition, TrialReport
from upstander_core.schemas.fields import ForbidExtraModel
from upstander_gateway.access.caller import require_role
from upstander_gateway.cameras.changes import CameraChange
from upstander_gateway.cameras.trial import build_trial_report
from upstander_gateway.dependencies import BackendDep, PathId
from upstander_gateway.footage.polling import wait_for_footage
from upstander_gateway.footage.serving import FOOTAGE_HEADERS, declare_file_responses
from upstander_gateway.footage.viewings import ViewingLogDep
from upstander_gateway.lookup import require_row
from upstander_gateway.pagination import PaginatorDep
from upstander_gateway.problems import ProblemError, declare_error_responses, require_unique_name

router = APIRouter(tags=["cameras"])
_ADMIN_ONLY = [require_role("admin")]


class Snooze(ForbidExtraModel):
    minutes: float = Field(
        ge=0, le=7 * 24 * 60, strict=True, description="The duration. 0 ends the current snooze."
    )


@router.post(
    "/cameras",
    status_code=201,
    dependencies=_ADMIN_ONLY,
    responses=declare_error_responses(400, 409, 413),
)
def add_camera(backend: BackendDep, definition: CameraDefinition) -> Camera:
    with require_unique_name("camera", definition.name), backend.database.begin_write() as session:
        row = cameras.add_camera(session, definition)
    backend.broker.wake_service("cameras")
    return cameras.load_camera(row, backend.settings)


@router.get("/cameras")
def list_cameras(backend: BackendDep, paginator: PaginatorDep) -> Page[Camera]:
    load_camera = partial(cameras.load_camera, settings=backend.settings)
    with backend.database.begin_read() as session:
        return paginator.read_page(session, CameraRow, load_camera)


@router.get("/cameras/{camera_id}", responses=declare_error_responses(404))
def get_camera(backend: BackendDep, camera_id: PathId) -> Camera:
    with backend.database.begin_read() as session:
        return cameras.load_camera(require_row(session, CameraRow, camera_id), backend.settings)


@router.patch(
    "/cameras/{camera_id}",
    dependencies=_ADMIN_ONLY,
    responses=declare_error_responses(400, 404, 409, 413),
)
def change_camera(backend: BackendDep, camera_id: PathId, change: CameraChange) -> Camera:
    with require_unique_name("camera", change.name), backend.database.begin_write() as session:
        row = _lock_editable_camera(session, camera_id)
        cameras.update_definition(session, row, change.merge_into(cameras.parse_definition(row)))
    return cameras.load_camera(row, backend.settings)


@router.delete(
    "/cameras/{camera_id}",
    status_code=204,
    dependencies=_ADMIN_ONLY,
    responses=declare_error_responses(404, 409),
)
def delete_camera(backend: BackendDep, camera_id: PathId) -> None:
    """Delete the camera. Its incidents are kept."""
    with backend.database.begin_write() as session:
        session.delete(_lock_editable_camera(session, camera_id))


@router.post("/cameras/{camera_id}/snooze", responses=declare_error_responses(400, 404, 413))
def snooze_camera(backend: BackendDep, camera_id: PathId, snooze: Snooze) -> Camera:
    with backend.database.begin_write() as session:
        row = require_row(session, CameraRow, camera_id, lock=True)
        row.snoozed_until = time.time() + 60 * snooze.minutes
    return cameras.load_camera(row, backend.settings)


@router.get("/cameras/{camera_id}/trial", responses=declare_error_responses(404))
def get_trial(
    backend: BackendDep,
    camera_id: PathId,
    alerts_per_day: Annotated[float, Query(gt=0, le=1e6)] = 1,
) -> TrialReport:
    peak_query = select(TrialEpisodeRow.probability).filter_by(camera_id=camera_id)
    with backend.database.begin_read() as session:
        row = require_row(session, CameraRow, camera_id)
        peak_probabilities = session.scalars(peak_query).all()
        return build_trial_report(
            cameras.parse_definition(row), peak_probabilities, row.trial_watched_s, alerts_per_day
        )


@router.get(
    "/cameras/{camera_id}/snapshot",
    dependencies=_ADMIN_ONLY,
    response_class=Response,
    responses=declare_file_responses("image/jpeg", 404, 409),
)
async def get_camera_snapshot(
    backend: BackendDep, viewing_log: ViewingLogDep, camera_id: PathId
) -> Response:
    """Return the camera's current frame as a JPEG, as a background for drawing ignore zones."""

    def request_snapshot() -> bool:
        """Request a snapshot if a worker monitors the camera, and return whether one does."""
        with backend.database.begin_write() as session:
            row = require_row(session, CameraRow, camera_id, lock=True)
            is_monitored = row.leased_until > time.time()
            if is_monitored and not row.picture_wanted_at:
                row.picture_wanted_at = time.time()
            return is_monitored

    def load_snapshot() -> bytes | None:
        with backend.database.begin_read() as session:
            return session.scalar(select(CameraRow.picture).filter_by(id=camera_id))

    timeout_s = cameras.SNAPSHOT_TTL_S if await run_in_threadpool(request_snapshot) else 0
    snapshot = await wait_for_footage(load_snapshot, timeout_s, "The camera is not sending video.")
    await run_in_threadpool(viewing_log.record_viewing, "snapshot", "camera", camera_id)
    return Response(snapshot, headers=FOOTAGE_HEADERS, media_type="image/jpeg")


@router.get("/coverage")
def get_coverage(backend: BackendDep) -> Coverage:
    with backend.database.begin_read() as session:
        return coverage.get_coverage(session)


def _lock_editable_camera(session: Session, camera_id: str) -> CameraRow:
    row = require_row(session, CameraRow, camera_id, lock=True)
    if row.from_settings:
        detail = f"The camera {row.name!r} is defined in the server's settings. Change it there."
        raise ProblemError(409, "from_settings", detail)
    return row
