"""Long polling for analyses. One periodic database query serves all waiting requests."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select

from upstander_core.db.database import TRANSIENT_DATABASE_ERRORS, Database
from upstander_core.db.tables import AnalysisRow
from upstander_core.schemas.analysis import ENDED_STATUSES
from upstander_gateway.dependencies import build_state_dependency

_POLL_INTERVAL_PER_WAITER_S = 0.02
_MAX_POLL_INTERVAL_S = 0.1


class CompletionPoller:
    def __init__(self, database: Database, is_stopping: Callable[[], bool]) -> None:
        self._database = database
        self._is_stopping = is_stopping
        # Maps the event of each waiting request to its analysis id.
        self._waiters: dict[asyncio.Event, str] = {}
        self._last_waiter_added_at = 0.0
        self._poll_task: asyncio.Task[None] | None = None

    async def wait_for_analysis(self, analysis_id: str, timeout_s: float) -> None:
        """Return when the analysis ends or is deleted, at shutdown, or after `timeout_s`."""
        event = asyncio.Event()
        self._waiters[event] = analysis_id
        self._last_waiter_added_at = time.monotonic()
        if self._poll_task is None or self._poll_task.done():
            self._poll_task = asyncio.create_task(self._poll_database())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(event.wait(), timeout_s)
        finally:
            del self._waiters[event]

    async def _poll_database(self) -> None:
        while self._waiters:
            waiters = self._waiters.copy()
            with suppress(*TRANSIENT_DATABASE_ERRORS):
                pending_ids = await run_in_threadpool(self._find_pending_ids, set(waiters.values()))
                for event, analysis_id in waiters.items():
                    if analysis_id not in pending_ids:
                        event.set()
            # The interval grows with the elapsed time and with the number of waiters, so that
            # polling adds about 10% to a request's latency.
            elapsed_s = time.monotonic() - self._last_waiter_added_at
            interval_s = max(elapsed_s / 10, _POLL_INTERVAL_PER_WAITER_S * len(waiters))
            await asyncio.sleep(min(interval_s, _MAX_POLL_INTERVAL_S))

    def _find_pending_ids(self, analysis_ids: set[str]) -> set[str]:
        """Return the ids that are still queued or running. At shutdown, return an empty set."""
        if self._is_stopping():
            return set()
        query = select(AnalysisRow.id).where(
            AnalysisRow.id.in_(analysis_ids), AnalysisRow.status.not_in(ENDED_STATUSES)
        )
        with self._database.begin_read() as session:
            return set(session.scalars(query))


CompletionPollerDep = Annotated[CompletionPoller, build_state_dependency("completion_poller")]
