"""Build the FastAPI application from its routers, middleware and shared state."""

from collections.abc import Callable
from importlib.metadata import version

from fastapi import APIRouter, Depends, FastAPI
from fastapi.security import HTTPBearer

from upstander_core.runtime.backend import Backend
from upstander_core.security.api_key import load_api_key
from upstander_gateway import channels, health, metrics, swagger_ui
from upstander_gateway.access import keys, session
from upstander_gateway.access.authentication import AuthenticationMiddleware
from upstander_gateway.access.caller import Role, require_role
from upstander_gateway.access.credentials import CredentialStore
from upstander_gateway.access.rate_limit import SignInRateLimiter
from upstander_gateway.analyses import footage_routes as upload_footage
from upstander_gateway.analyses import routes as analyses
from upstander_gateway.analyses.completion import CompletionPoller
from upstander_gateway.body_limit import BodySizeLimitMiddleware
from upstander_gateway.cameras import routes as cameras
from upstander_gateway.console.routes import add_console_routes
from upstander_gateway.footage import viewings
from upstander_gateway.incidents import footage_routes as incident_footage
from upstander_gateway.incidents import routes as incidents
from upstander_gateway.problems import declare_error_responses, install_error_handlers
from upstander_gateway.thread_pools import ThreadPools
from upstander_gateway.throttling import RequestThrottleMiddleware
from upstander_gateway.webhooks import events
from upstander_gateway.webhooks import routes as webhooks

# An individual route may require a higher role than its router does.
_ROUTERS_BY_MIN_ROLE: dict[Role, list[APIRouter]] = {
    "uploader": [analyses.router, upload_footage.router, session.router],
    "reviewer": [incidents.router, incident_footage.router, cameras.router],
    "admin": [webhooks.router, channels.router, keys.router, viewings.router],
}


def create_app(backend: Backend, is_stopping: Callable[[], bool]) -> FastAPI:
    """Create the application. Requests stop long-polling once `is_stopping` returns true."""
    app = FastAPI(
        title="Upstander",
        summary="Detects violence in video and audio.",
        version=version("upstander"),
        docs_url=None,
        redoc_url=None,
        webhooks=events.router,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    # Open the blob store now, so that an invalid UPSTANDER_BLOB_URL fails at startup.
    backend.blobs  # noqa: B018
    app.state.backend = backend
    app.state.thread_pools = ThreadPools()
    app.state.completion_poller = CompletionPoller(backend.database, is_stopping)
    app.state.is_stopping = is_stopping
    app.state.credentials = CredentialStore(backend.database, load_api_key(backend.settings))
    app.state.rate_limiter = SignInRateLimiter()
    _add_routes(app)
    install_error_handlers(app)
    app.add_middleware(BodySizeLimitMiddleware, max_file_bytes=backend.settings.max_size_bytes)
    app.add_middleware(AuthenticationMiddleware, credentials=app.state.credentials)
    app.add_middleware(RequestThrottleMiddleware)
    return app


def _add_routes(app: FastAPI) -> None:
    # This only declares the scheme in OpenAPI. `AuthenticationMiddleware` checks the token, before
    # the request body is read.
    bearer_scheme = Depends(HTTPBearer(auto_error=False))
    app.include_router(health.router)
    app.include_router(swagger_ui.router)
    app.include_router(session.public_router, prefix="/v1")
    app.include_router(
        metrics.router,
        dependencies=[bearer_scheme, require_role("reviewer")],
        responses=declare_error_responses(401, 403, 503),
    )
    for min_role, routers in _ROUTERS_BY_MIN_ROLE.items():
        for router in routers:
            app.include_router(
                router,
                prefix="/v1",
                dependencies=[bearer_scheme, require_role(min_role)],
                responses=declare_error_responses(401, 403, 422, 503, 507),
            )
    add_console_routes(app)
