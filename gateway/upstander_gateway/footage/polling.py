"""Poll asynchronously for pending footage, without occupying a thread between polls."""

import asyncio
import time
from collections.abc import Callable
from typing import Annotated, TypeVar

from fastapi import Depends, Query, Request
from fastapi.concurrency import run_in_threadpool

from upstander_core.schemas.api import MAX_WAIT_S
from upstander_gateway.problems import ProblemError

_POLL_INTERVAL_S = 0.2

_Footage = TypeVar("_Footage")
_WaitParameter = Annotated[
    float, Query(ge=0, le=MAX_WAIT_S, description="Seconds to wait for pending footage.")
]


async def _get_wait_timeout(request: Request, wait: _WaitParameter = 20) -> float:
    return 0 if request.app.state.is_stopping() else wait


WaitTimeout = Annotated[float, Depends(_get_wait_timeout)]


async def wait_for_footage(
    load_footage: Callable[[], _Footage | None], timeout_s: float, timeout_detail: str
) -> _Footage:
    """Poll `load_footage` until it is not None. Raise 409 `footage_pending` after `timeout_s`."""
    deadline = time.monotonic() + timeout_s
    while (footage := await run_in_threadpool(load_footage)) is None:
        if time.monotonic() >= deadline:
            raise ProblemError(409, "footage_pending", timeout_detail, {"Retry-After": "2"})
        await asyncio.sleep(_POLL_INTERVAL_S)
    return footage
