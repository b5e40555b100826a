"""Admission control: reject an upload before reading its body if the queue or disk is full."""

import tempfile
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from sqlalchemy import select

from upstander_core.db.tables import AnalysisRow
from upstander_core.queue import backlog
from upstander_core.runtime.backend import Backend
from upstander_core.storage.disk import check_free_space
from upstander_gateway.problems import ProblemError

_RETRY_AFTER_S = 10


class AdmissionControlRoute(APIRoute):
    """A route that checks capacity first.

    A dependency cannot do this, because FastAPI spools the whole form before it runs dependencies.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        route_handler = super().get_route_handler()

        async def handle_request(request: Request) -> Response:
            size_bytes = int(request.headers.get("content-length", 0))
            caller, state = request.state.caller, request.app.state
            idempotency_key = caller.scope_idempotency_key(request.headers.get("idempotency-key"))
            await state.thread_pools.database.run_function(
                _check_capacity, state.backend, size_bytes, idempotency_key
            )
            return await route_handler(request)

        return handle_request


def _check_capacity(backend: Backend, size_bytes: int, idempotency_key: str | None) -> None:
    settings = backend.settings
    check_free_space(Path(tempfile.gettempdir()), size_bytes + settings.min_free_bytes)
    with backend.database.begin_read() as session:
        if backlog.count_open_analyses(session) < settings.max_queued:
            return
        # A retried upload adds nothing to the queue, and its client needs the analysis id.
        existing_id_query = select(AnalysisRow.id).filter_by(idempotency_key=idempotency_key)
        if idempotency_key and session.scalar(existing_id_query):
            return
    detail = (
        f"The queue has reached its limit of {settings.max_queued:,} analyses"
        " (UPSTANDER_MAX_QUEUED). Retry the upload later."
    )
    raise ProblemError(429, "queue_full", detail, {"Retry-After": str(_RETRY_AFTER_S)})
