"""Runs the gateway in a thread without any worker service, so that uploads stay queued."""

import threading
from contextlib import contextmanager

import httpx
import uvicorn

from tests.support.ports import find_free_port
from tests.support.waiting import wait_until
from upstander_gateway.app import create_app


@contextmanager
def run_gateway(backend, is_stopping=lambda: False):
    """Start a gateway on `backend`, and yield an HTTP client that sends the API key."""
    port = find_free_port()
    config = uvicorn.Config(create_app(backend, is_stopping), port=port, log_config=None)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        wait_until(lambda: server.started)
        headers = {"Authorization": "Bearer key"}
        with httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=30
        ) as client:
            yield client
    finally:
        server.should_exit = True
        thread.join()


def upload_clip(api, content=b"clip", headers=None, query="", **fields):
    files = {"file": ("../clip.mp4", content)}
    return api.post(f"/v1/analyses{query}", files=files, data=fields, headers=headers)


def assert_problem(response, status, code):
    """Assert that `response` is a problem document with this HTTP status and error code."""
    assert (response.status_code, response.json()["code"]) == (status, code)
    assert response.headers["content-type"] == "application/problem+json"
