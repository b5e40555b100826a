"""Routes that sign in to the console and sign out of it."""

from typing import Annotated

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from upstander_core.schemas.fields import ForbidExtraModel
from upstander_gateway.access.caller import CallerDep, Role
from upstander_gateway.access.credentials import SESSION_COOKIE_NAME, SESSION_TTL_S, CredentialStore
from upstander_gateway.access.rate_limit import SignInRateLimiter
from upstander_gateway.dependencies import BackendDep, ClientAddressDep, build_state_dependency
from upstander_gateway.problems import ProblemError, declare_error_responses

public_router = APIRouter(prefix="/session", tags=["access"])
router = APIRouter(prefix="/session", tags=["access"])

CredentialStoreDep = Annotated[CredentialStore, build_state_dependency("credentials")]
RateLimiterDep = Annotated[SignInRateLimiter, build_state_dependency("rate_limiter")]


class SignIn(ForbidExtraModel):
    key: str = Field(max_length=2000)


class Session(BaseModel):
    name: str
    role: Role
    timezone: str | None = Field(description="The site's time zone, if the settings define one.")


@public_router.post("", responses=declare_error_responses(400, 401, 413, 422, 429, 503))
async def sign_in(
    backend: BackendDep,
    credentials: CredentialStoreDep,
    rate_limiter: RateLimiterDep,
    client_address: ClientAddressDep,
    request: Request,
    response: Response,
    body: SignIn,
) -> Session:
    """Set the session cookie.

    With the cookie, every method except GET also requires the header `Upstander-Console`.
    """
    rate_limiter.record_attempt(client_address)
    caller = await run_in_threadpool(credentials.authenticate_key, body.key.strip())
    if caller is None:
        detail = "That key is wrong, or has been revoked."
        raise ProblemError(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})
    rate_limiter.record_success(client_address)
    # Behind a TLS proxy the gateway receives plain HTTP, but Origin has the browser's scheme.
    is_https = request.headers.get("origin", str(request.base_url)).startswith("https:")
    cookie = await run_in_threadpool(credentials.create_session, caller)
    response.set_cookie(
        SESSION_COOKIE_NAME,
        cookie,
        max_age=SESSION_TTL_S,
        secure=is_https,
        httponly=True,
        samesite="strict",
    )
    return who_am_i(backend, caller)


@router.get("")
def who_am_i(backend: BackendDep, caller: CallerDep) -> Session:
    timezone = backend.settings.timezone
    return Session(name=caller.name, role=caller.role, timezone=timezone.key if timezone else None)


@router.delete("", status_code=204)
def sign_out(credentials: CredentialStoreDep, request: Request, response: Response) -> None:
    credentials.delete_session(request.cookies.get(SESSION_COOKIE_NAME, ""))
    response.delete_cookie(SESSION_COOKIE_NAME, httponly=True, samesite="strict")
