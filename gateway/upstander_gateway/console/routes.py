"""Serve the console's single-page application and its static files."""

import re
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

_STATIC_DIRECTORY = Path(__file__).with_name("static")
_SECTIONS = ("incidents", "clips", "cameras", "alerts", "keys", "viewings")
_RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; media-src 'self' blob:; object-src 'none';"
    " base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    # The browser revalidates every file, so that it never mixes modules from two releases.
    "Cache-Control": "no-cache",
}


def is_console_path(path: str) -> bool:
    return re.fullmatch(rf"/|/static/.*|/({'|'.join(_SECTIONS)})(/[^/]+)?", path) is not None


def add_console_routes(app: FastAPI) -> None:
    """Serve index.html for every page URL. Its script shows the sign-in form when necessary."""

    async def serve_index(_: Request) -> Response:
        return FileResponse(_STATIC_DIRECTORY / "index.html", headers=_RESPONSE_HEADERS)

    section_paths = (f"/{section}{suffix}" for section in _SECTIONS for suffix in ("", "/{id}"))
    for path in ("/", *section_paths):
        app.add_route(path, serve_index, include_in_schema=False)
    app.mount("/static", _StaticFilesWithHeaders(directory=_STATIC_DIRECTORY))


class _StaticFilesWithHeaders(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_RESPONSE_HEADERS)
        return response
