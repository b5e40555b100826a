"""Authenticate each request before its body is read."""

import base64
from contextlib import suppress

from fastapi import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from upstander_core.db.database import TRANSIENT_DATABASE_ERRORS
from upstander_gateway.access.caller import OWNER, Caller
from upstander_gateway.access.credentials import SESSION_COOKIE_NAME, CredentialStore
from upstander_gateway.console.routes import is_console_path
from upstander_gateway.problems import ProblemError, convert_to_problem
from upstander_gateway.thread_pools import ThreadPool

_PROBE_PATHS = ("/healthz", "/readyz")
# A browser cannot send a bearer token when it navigates, so these paths also accept the key as a
# Basic password. No other path does, because browsers attach a cached password to cross-site
# requests.
_BASIC_AUTH_PATHS = ("/docs", "/openapi.json")
# A cross-origin page cannot send this header. SameSite alone would trust the school's other hosts.
_CSRF_HEADER = "Upstander-Console"


class AuthenticationMiddleware:
    """Set `request.state.caller`, or respond with 401."""

    def __init__(self, app: ASGIApp, credentials: CredentialStore) -> None:
        self._app = app
        self._credentials = credentials
        # A dedicated pool keeps a burst of invalid keys from delaying other database queries.
        self._thread_pool = ThreadPool(thread_count=2)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not _is_public_route(scope["method"], scope["path"]):
            request = Request(scope)
            try:
                request.state.caller = await self._authenticate_request(request)
            except (ProblemError, *TRANSIENT_DATABASE_ERRORS) as error:
                return await convert_to_problem(error).build_response()(scope, receive, send)
        return await self._app(scope, receive, send)

    async def _authenticate_request(self, request: Request) -> Caller:
        credentials, caller = self._credentials, None
        allow_basic_auth = request.scope["path"] in _BASIC_AUTH_PATHS
        if key := _parse_authorization_header(request, allow_basic_auth):
            if credentials.is_owner_key(key):
                return OWNER
            caller = await self._thread_pool.run_function(credentials.authenticate_key, key)
        elif (cookie := request.cookies.get(SESSION_COOKIE_NAME)) and (
            request.method == "GET" or _CSRF_HEADER in request.headers
        ):
            caller = await self._thread_pool.run_function(credentials.authenticate_cookie, cookie)
        if caller is None:
            challenge = 'Basic realm="Upstander key"' if allow_basic_auth else "Bearer"
            detail = "Send a valid key in the header `Authorization: Bearer KEY`."
            raise ProblemError(401, "unauthorized", detail, {"WWW-Authenticate": challenge})
        return caller


def _is_public_route(method: str, path: str) -> bool:
    is_sign_in = (method, path) == ("POST", "/v1/session")
    return path in _PROBE_PATHS or is_console_path(path) or is_sign_in


def _parse_authorization_header(request: Request, allow_basic_auth: bool) -> str | None:
    """Return the API key in the Authorization header, or None if there is none."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic" and allow_basic_auth:
        with suppress(ValueError):
            return base64.b64decode(token).decode().partition(":")[2]
    return token.strip() if scheme.lower() == "bearer" else None
