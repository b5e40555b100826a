"""Routes that serve an upload's footage. Each one writes to the viewing log."""

import mimetypes
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from upstander_core.queue import previews
from upstander_core.queue.previews import PreviewRequest
from upstander_gateway.analyses.ownership import read_analysis_as_caller
from upstander_gateway.dependencies import BackendDep, PathId
from upstander_gateway.footage.polling import WaitTimeout, wait_for_footage
from upstander_gateway.footage.serving import (
    FOOTAGE_HEADERS,
    PARTIAL_CONTENT_RESPONSE,
    build_footage_gone_error,
    declare_file_responses,
    open_blob,
    serve_blob,
)
from upstander_gateway.footage.viewings import ViewingLogDep
from upstander_gateway.problems import ProblemError

router = APIRouter(prefix="/analyses/{analysis_id}", tags=["analyses"])


@router.get(
    "/clip",
    response_class=StreamingResponse,
    responses=declare_file_responses("*/*", 404, 410, 416) | PARTIAL_CONTENT_RESPONSE,
)
def get_upload(
    backend: BackendDep, viewing_log: ViewingLogDep, analysis_id: PathId
) -> StreamingResponse:
    """Return the file exactly as it was uploaded."""
    analysis = read_analysis_as_caller(viewing_log.caller, backend, analysis_id)
    media_type = mimetypes.guess_type(f"x/{analysis.file}")[0] or ""
    if not media_type.startswith(("video/", "audio/")):
        media_type = "application/octet-stream"
    file = open_blob(backend.blobs, analysis.id)
    viewing_log.record_viewing("clip", "analysis", analysis.id)
    return serve_blob(viewing_log.request, file, analysis.id, media_type)


@router.get(
    "/preview",
    response_class=Response,
    responses=declare_file_responses("video/mp4", 404, 409, 410),
)
async def get_preview(
    backend: BackendDep,
    viewing_log: ViewingLogDep,
    analysis_id: PathId,
    timeout_s: WaitTimeout,
    start_s: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    """Return 30 s of the upload from `start_s` as H.264, for players that lack its codec."""
    preview_request = PreviewRequest(analysis_id, start_s)

    def enqueue_preview() -> None:
        analysis = read_analysis_as_caller(viewing_log.caller, backend, analysis_id)
        duration_s = analysis.duration_s or 0
        if start_s >= duration_s:
            detail = f"start_s={start_s} is outside the analysed duration of {duration_s:g} s."
            raise ProblemError(404, "not_found", detail)
        # This raises 410 if the upload has been deleted, even if a preview is still cached.
        open_blob(backend.blobs, analysis_id).close()
        with backend.database.begin_write() as session:
            previews.request_preview(session, preview_request)
        backend.broker.wake_service("recordings", analysis_id)

    def load_preview() -> bytes | None:
        with backend.database.begin_read() as session:
            row = previews.find_preview(session, preview_request)
            if row and row.failure:
                raise build_footage_gone_error(row.failure)
            return row.clip if row else None

    await run_in_threadpool(enqueue_preview)
    clip = await wait_for_footage(load_preview, timeout_s, "The preview is still being encoded.")
    await run_in_threadpool(viewing_log.record_viewing, "clip", "analysis", analysis_id)
    return Response(clip, headers=FOOTAGE_HEADERS, media_type="video/mp4")
