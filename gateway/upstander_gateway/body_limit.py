"""Limit the size of request bodies.

Starlette has its own limit, but it responds with plain text instead of a problem document.
"""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from upstander_gateway.problems import ProblemError

# The limit for a JSON body, or for the form fields and boundaries around an uploaded file.
_MAX_NON_FILE_BYTES = 64 * 1024
_UPLOAD_PATHS = ("/v1/analyses", "/v1/incidents")


def build_too_large_error(limit_bytes: int) -> ProblemError:
    return ProblemError(413, "too_large", f"The upload exceeds the limit of {limit_bytes:,} bytes.")


class BodySizeLimitMiddleware:
    """Reject a body by its Content-Length, or else as soon as too many bytes have arrived."""

    def __init__(self, app: ASGIApp, max_file_bytes: int) -> None:
        self._app = app
        self._max_file_bytes = max_file_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        is_multipart = headers.get("content-type", "").lower().startswith("multipart/form-data")
        is_upload = is_multipart and scope["path"] in _UPLOAD_PATHS
        file_limit_bytes = self._max_file_bytes if is_upload else 0
        remaining_bytes = file_limit_bytes + _MAX_NON_FILE_BYTES
        error = build_too_large_error(file_limit_bytes or _MAX_NON_FILE_BYTES)
        if not file_limit_bytes:
            error.detail += " Send a clip as the multipart field `file` (curl -F file=@clip.mp4)."
        if int(headers.get("content-length", 0)) > remaining_bytes:
            return await error.build_response()(scope, receive, send)

        async def receive_within_limit() -> Message:
            nonlocal remaining_bytes
            message = await receive()
            remaining_bytes -= len(message.get("body", b""))
            if remaining_bytes < 0:
                raise error
            return message

        return await self._app(scope, receive_within_limit, send)
