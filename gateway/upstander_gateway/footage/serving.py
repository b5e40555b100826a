"""Stream a blob with support for HTTP range requests.

Starlette supports ranges only for a file on a local path.
"""

import os
import re
from collections.abc import Iterator
from typing import IO, Any

from fastapi import Request
from fastapi.responses import StreamingResponse

from upstander_core.storage.blobs import BlobStore
from upstander_gateway.problems import ProblemError, declare_error_responses

# Browsers and proxies must not cache footage, and a browser must not render an upload as HTML.
FOOTAGE_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}
PARTIAL_CONTENT_RESPONSE: dict[int | str, dict[str, Any]] = {
    206: {"description": "The requested byte range"}
}
_CHUNK_BYTES = 256 * 1024


def declare_file_responses(
    media_type: str, *error_statuses: int
) -> dict[int | str, dict[str, Any]]:
    """Return the OpenAPI `responses` of a route that sends a file of `media_type`."""
    return {200: {"content": {media_type: {}}}, **declare_error_responses(*error_statuses)}


def build_footage_gone_error(reason: str | None = None) -> ProblemError:
    return ProblemError(410, "footage_gone", reason or "The footage has been deleted.")


def open_blob(blobs: BlobStore, blob_name: str) -> IO[bytes]:
    """Open a blob for reading. Raise 410 `footage_gone` if it does not exist."""
    try:
        return blobs.get_blob(blob_name).open("rb")
    except FileNotFoundError:
        raise build_footage_gone_error() from None


def read_chunks(file: IO[bytes], max_bytes: float = float("inf")) -> Iterator[bytes]:
    """Yield up to `max_bytes` from the current position of `file`, then close it."""
    remaining_bytes = max_bytes
    with file:
        while remaining_bytes > 0 and (chunk := file.read(int(min(remaining_bytes, _CHUNK_BYTES)))):
            remaining_bytes -= len(chunk)
            yield chunk


def serve_blob(
    request: Request, file: IO[bytes], blob_name: str, media_type: str
) -> StreamingResponse:
    """Stream `file`, or the byte range of it that `request` specifies."""
    size_bytes = file.seek(0, os.SEEK_END)
    etag = f'"{blob_name}"'
    headers = FOOTAGE_HEADERS | {"Accept-Ranges": "bytes", "ETag": etag}
    requested_range = None
    # An incident's clip is replaced as it grows. A client with a stale ETag needs the whole file.
    if request.headers.get("if-range", etag) == etag:
        requested_range = _parse_range_header(request.headers.get("range", ""), size_bytes)
    if requested_range is None:
        status, byte_range = 200, range(size_bytes)
    elif len(requested_range) > 0:
        status, byte_range = 206, requested_range
        headers["Content-Range"] = f"bytes {byte_range[0]}-{byte_range[-1]}/{size_bytes}"
    else:
        file.close()
        detail = f"Range {request.headers['range']!r} selects none of the {size_bytes:,} bytes."
        raise ProblemError(416, "bad_range", detail, {"Content-Range": f"bytes */{size_bytes}"})
    file.seek(byte_range.start)
    headers["Content-Length"] = str(len(byte_range))
    return StreamingResponse(read_chunks(file, len(byte_range)), status, headers, media_type)


def _parse_range_header(header: str, size_bytes: int) -> range | None:
    """Return the requested byte offsets, or None unless `header` is a single valid range.

    RFC 9110 allows a server to ignore any other Range header and send the whole file.
    """
    match = re.fullmatch(r"bytes=(?:([0-9]{1,18})-([0-9]{1,18})?|-([0-9]{1,18}))", header)
    if match is None:
        return None
    first_byte, last_byte, suffix_length = match.groups()
    if suffix_length:
        return range(max(0, size_bytes - int(suffix_length)), size_bytes)
    return range(int(first_byte), min(size_bytes, int(last_byte) + 1) if last_byte else size_bytes)
