"""The retry policy of `Client.submit`, against a server with scripted responses."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from upstander import Analysis, ApiError, Client


class ScriptedHandler(BaseHTTPRequestHandler):
    """Responds with each (error code, Retry-After) in `server.errors`, and then with success."""

    def do_POST(self):
        self.server.bodies.append(self.rfile.read(int(self.headers["content-length"])))
        if self.server.errors:
            code, retry_after_s = self.server.errors.pop(0)
            self.send_response(429)
            self.send_header("Retry-After", str(retry_after_s))
            body = json.dumps({"title": "Error", "status": 429, "code": code, "detail": "Retry."})
        else:
            self.send_response(202)
            body = Analysis().model_dump_json()
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), ScriptedHandler) as server:
        server.errors, server.bodies = [], []
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def submit_clip(server, tmp_path):
    (clip := tmp_path / "clip.mp4").write_bytes(b"clip content")
    with Client(f"http://127.0.0.1:{server.server_port}", "key") as client:
        yield lambda timeout_s: client.submit(clip, timeout_s=timeout_s)


def test_full_queue_is_retried_after_the_requested_delay(server, submit_clip):
    server.errors = [("queue_full", 1), ("queue_full", 0)]
    started_at = time.monotonic()
    assert submit_clip(timeout_s=60).status == "queued"
    assert time.monotonic() - started_at >= 1
    assert [b"clip content" in body for body in server.bodies] == [True] * 3


@pytest.mark.parametrize(
    ("code", "retry_after_s"),
    [("queue_full", 61), ("disk_full", 0)],
    ids=["delay exceeds timeout", "other error"],
)
def test_error_is_raised_without_retry(server, submit_clip, code, retry_after_s):
    server.errors = [(code, retry_after_s)]
    with pytest.raises(ApiError) as raised:
        submit_clip(timeout_s=60)
    assert (raised.value.code, raised.value.retry_after_s) == (code, retry_after_s)
    assert len(server.bodies) == 1
