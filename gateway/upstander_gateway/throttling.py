"""Keep /healthz responsive under overload, so that the liveness probe does not fail."""

import asyncio

from starlette.types import ASGIApp, Receive, Scope, Send


class RequestThrottleMiddleware:
    """Start one request per event loop iteration, which keeps each iteration short."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._lock = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"] != "/healthz":
            async with self._lock:
                await asyncio.sleep(0)
        await self._app(scope, receive, send)
