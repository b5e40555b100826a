"""Routes that create, list, read and delete analyses."""

from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header, Query, Response

from upstander_core.db import analyses
from upstander_core.db.database import TRANSIENT_DATABASE_ERRORS
from upstander_core.db.tables import AnalysisRow
from upstander_core.schemas.analysis import Analysis
from upstander_core.schemas.api import MAX_WAIT_S, Page
from upstander_gateway.access.caller import CallerDep
from upstander_gateway.admission import AdmissionControlRoute
from upstander_gateway.analyses.completion import CompletionPollerDep
from upstander_gateway.analyses.filters import AnalysisQueryDep
from upstander_gateway.analyses.ownership import (
    build_visibility_filters,
    delete_analysis_as_caller,
    read_analysis_as_caller,
)
from upstander_gateway.analyses.upload import store_upload
from upstander_gateway.dependencies import BackendDep, PathId, ThreadPoolsDep
from upstander_gateway.pagination import PaginatorDep
from upstander_gateway.problems import declare_error_responses
from upstander_gateway.upload_form import DatetimeField, FileField, LabelField

router = APIRouter(prefix="/analyses", tags=["analyses"])

CompletionTimeout = Annotated[
    float, Query(ge=0, le=MAX_WAIT_S, description="Seconds to wait for the analysis to finish.")
]


async def create_analysis(
    *,
    backend: BackendDep,
    caller: CallerDep,
    thread_pools: ThreadPoolsDep,
    completion_poller: CompletionPollerDep,
    response: Response,
    file: FileField,
    camera: LabelField = None,
    reference: LabelField = None,
    recorded_at: DatetimeField = None,
    wait: CompletionTimeout = 0,
    idempotency_key: Annotated[str | None, Header(min_length=1, max_length=255)] = None,
) -> Analysis:
    file_name = file.filename[:255] if file.filename else None
    analysis = Analysis(file=file_name, camera=camera, reference=reference, recorded_at=recorded_at)
    analysis = await thread_pools.select_upload_pool(file.size or 0).run_function(
        store_upload, backend, analysis, file.file, caller, idempotency_key
    )
    await file.close()
    if wait and not analysis.ended:
        await completion_poller.wait_for_analysis(analysis.id, timeout_s=wait)
        # The upload is already stored, and a 503 would make the client upload it again.
        with suppress(*TRANSIENT_DATABASE_ERRORS):
            analysis = await thread_pools.database.run_function(
                read_analysis_as_caller, caller, backend, analysis.id
            )
    response.status_code = 200 if analysis.ended else 202
    response.headers["Location"] = f"/v1/analyses/{analysis.id}"
    return analysis


router.add_api_route(
    "",
    create_analysis,
    methods=["POST"],
    responses={202: {"model": Analysis, "description": "The analysis is queued or running"}}
    | declare_error_responses(400, 404, 413, 429),
    route_class_override=AdmissionControlRoute,
)


@router.get("")
async def list_analyses(
    backend: BackendDep,
    caller: CallerDep,
    thread_pools: ThreadPoolsDep,
    query: AnalysisQueryDep,
    paginator: PaginatorDep,
) -> Page[Analysis]:
    filters = [*build_visibility_filters(caller), *query.build_filters()]

    def read_page() -> Page[Analysis]:
        load_summary = partial(analyses.load_analysis, windows=False)
        with backend.database.begin_read() as session:
            return paginator.read_page(session, AnalysisRow, load_summary, *filters)

    return await thread_pools.database.run_function(read_page)


@router.get("/{analysis_id}", responses=declare_error_responses(404))
async def get_analysis(
    backend: BackendDep,
    caller: CallerDep,
    thread_pools: ThreadPoolsDep,
    completion_poller: CompletionPollerDep,
    analysis_id: PathId,
    wait: CompletionTimeout = 0,
) -> Analysis:
    read_analysis = partial(read_analysis_as_caller, caller, backend, analysis_id)
    analysis = await thread_pools.database.run_function(read_analysis)
    if wait and not analysis.ended:
        await completion_poller.wait_for_analysis(analysis_id, timeout_s=wait)
        return await thread_pools.database.run_function(read_analysis)
    return analysis


@router.delete("/{analysis_id}", status_code=204, responses=declare_error_responses(404, 409))
def delete_analysis(backend: BackendDep, caller: CallerDep, analysis_id: PathId) -> None:
    """Delete the analysis and its uploaded file, and cancel its remaining jobs.

    The footage of its incidents is deleted too, except for incidents that are held.
    """
    delete_analysis_as_caller(caller, backend, analysis_id)
