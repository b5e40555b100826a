"""Serves the liveness and readiness probes of a worker, which has no other HTTP port."""

import math
import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from upstander_core.config.settings import Settings
from upstander_core.db import heartbeats

_LIVENESS_TIMEOUT_S = 120.0


class Probes:
    """Derives the worker's health from its heartbeats.

    /readyz succeeds if the model is loaded and heartbeats reach the database. /healthz fails only
    if heartbeats are no longer attempted, because a restart fixes neither a slow model download
    nor a database outage.
    """

    def __init__(self) -> None:
        self._attempted_at, self._succeeded_at = math.inf, -math.inf

    def track_heartbeat(self, send_heartbeat: Callable[[], object]) -> None:
        self._attempted_at = time.monotonic()
        send_heartbeat()
        self._succeeded_at = time.monotonic()

    def get_status(self, path: str) -> HTTPStatus:
        now = time.monotonic()
        probe_results = {
            "/healthz": now - self._attempted_at < _LIVENESS_TIMEOUT_S,
            "/readyz": now - self._succeeded_at < heartbeats.TIMEOUT_S,
        }
        if path not in probe_results:
            return HTTPStatus.NOT_FOUND
        return HTTPStatus.OK if probe_results[path] else HTTPStatus.SERVICE_UNAVAILABLE

    def start_server(self, settings: Settings) -> None:
        if settings.probe_port is None:
            return
        get_status = self.get_status

        class Handler(BaseHTTPRequestHandler):
            timeout = 5

            def do_GET(self) -> None:
                self.send_response_only(get_status(self.path))
                self.end_headers()

        class Server(ThreadingHTTPServer):
            address_family = settings.address_family

        server = Server((settings.host, settings.probe_port), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
