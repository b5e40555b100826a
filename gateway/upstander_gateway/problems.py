"""Convert every error to an RFC 9457 problem document with a stable `code`."""

import errno
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPMethod, HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from prometheus_client import Counter
from sqlalchemy.exc import IntegrityError, OperationalError
from starlette.exceptions import HTTPException
from starlette.routing import Match

from upstander_core.db.database import (
    TRANSIENT_DATABASE_ERRORS,
    format_database_error,
    is_disk_full,
)
from upstander_core.schemas.api import Problem
from upstander_core.schemas.errors import StorageError

_MEDIA_TYPE = "application/problem+json"
_CODES_BY_STATUS = {400: "bad_request", 404: "not_found", 405: "method_not_allowed"}
_STORAGE_ERRORS = (*TRANSIENT_DATABASE_ERRORS, StorageError, OSError)

ERROR_RESPONSE_COUNTER = Counter(
    "upstander_refusals", "Error responses sent by this gateway.", ["code"], registry=None
)
# Start these series at 0, because Prometheus reports no increase for one that first appears at 1.
for _code in ("queue_full", "disk_full", "unavailable", "internal_error"):
    ERROR_RESPONSE_COUNTER.labels(_code)

logger = logging.getLogger(__name__)


class ProblemError(HTTPException):
    def __init__(
        self, status: int, code: str, detail: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(status, detail, headers)
        self.code = code

    def build_response(self) -> JSONResponse:
        """Return the problem document, and count it in `ERROR_RESPONSE_COUNTER`."""
        ERROR_RESPONSE_COUNTER.labels(self.code).inc()
        status = self.status_code
        problem = Problem(
            title=HTTPStatus(status).phrase, status=status, detail=self.detail, code=self.code
        )
        return JSONResponse(problem.model_dump(), status, self.headers, _MEDIA_TYPE)


def build_name_taken_error(resource_type: str, name: str | None) -> ProblemError:
    return ProblemError(409, "name_taken", f"Another {resource_type} has the name {name!r}.")


@contextmanager
def require_unique_name(resource_type: str, name: str | None) -> Iterator[None]:
    """Convert a violation of the unique constraint on `name` to 409 `name_taken`."""
    try:
        yield
    except IntegrityError:
        raise build_name_taken_error(resource_type, name) from None


def declare_error_responses(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Return the OpenAPI `responses` entries that declare a problem document for each status."""
    content = {_MEDIA_TYPE: {"schema": Problem.model_json_schema()}}
    return {
        status: {"description": HTTPStatus(status).phrase, "content": content}
        for status in statuses
    }


def install_error_handlers(app: FastAPI) -> None:
    async def handle_error(request: Request, error: Exception) -> JSONResponse:
        response = convert_to_problem(error).build_response()
        if response.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
            response.headers["Allow"] = ", ".join(_find_allowed_methods(app, request))
        return response

    for error_type in (HTTPException, RequestValidationError, *_STORAGE_ERRORS, Exception):
        app.add_exception_handler(error_type, handle_error)


def _find_allowed_methods(app: FastAPI, request: Request) -> Iterator[str]:
    """Yield the methods of all routes with the request's path. Starlette lists only the first's."""
    for method in HTTPMethod:
        route_method = "GET" if method == HTTPMethod.HEAD else method.value
        scope = {"type": "http", "path": request.scope["path"], "method": route_method}
        if any(route.matches(scope)[0] == Match.FULL for route in app.routes):
            yield method.value


def convert_to_problem(error: BaseException) -> ProblemError:
    match error:
        case ProblemError():
            return error
        # FastAPI wraps an OSError from spooling an upload in a 400, although it is a server error.
        case HTTPException(__cause__=OSError() as cause):
            return convert_to_problem(cause)
        case HTTPException():
            code = _CODES_BY_STATUS.get(error.status_code, "bad_request")
            return ProblemError(error.status_code, code, error.detail, error.headers)
        case RequestValidationError(body=bytes()):
            detail = "Send the body with the header `Content-Type: application/json`."
            return ProblemError(422, "invalid_request", detail)
        case RequestValidationError():
            messages = (
                f"{'.'.join(map(str, field_error['loc']))}: {field_error['msg']}"
                for field_error in error.errors()
            )
            return ProblemError(422, "invalid_request", "; ".join(messages))
        case Exception() if _is_disk_full(error):
            logger.error("The disk is full: %s", format_database_error(error))
            return ProblemError(507, "disk_full", "The server's disk is full.")
        case Exception() if isinstance(error, _STORAGE_ERRORS):
            logger.error("A storage operation failed: %s", format_database_error(error))
            detail = "The server cannot reach its database or blob store."
            return ProblemError(503, "unavailable", detail, {"Retry-After": "5"})
    detail = "An internal error occurred. The server's log has the details."
    return ProblemError(500, "internal_error", detail)


def _is_disk_full(error: Exception) -> bool:
    if isinstance(error, OperationalError):
        return is_disk_full(error)
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
