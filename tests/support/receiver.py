"""An HTTP server on loopback that records webhook and notification requests."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.ports import find_free_port


class Receiver:
    """Records each POST as (body, headers) in `requests`, and its time in `arrival_times`.

    A response takes the next status from `statuses`, or 204 if that list is empty, and sends
    `location` as its Location header. It is delayed by up to 30 s while `responding` is clear.
    """

    def __init__(self):
        self.requests, self.arrival_times = [], []
        self.statuses = []
        self.location = None
        self.responding = threading.Event()
        self.responding.set()
        self.port = find_free_port()
        self.url = f"http://127.0.0.1:{self.port}/hook"
        self.apprise_url = f"json://127.0.0.1:{self.port}/message"

    def start_server(self):
        receiver, lock = self, threading.Lock()

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                content_length = int(self.headers["content-length"])
                if len(body := self.rfile.read(content_length)) < content_length:
                    return
                with lock:
                    receiver.requests.append((body, dict(self.headers)))
                    receiver.arrival_times.append(time.monotonic())
                receiver.responding.wait(30)
                self.send_response(receiver.statuses.pop(0) if receiver.statuses else 204)
                if receiver.location:
                    self.send_header("location", receiver.location)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def get_events(self, event_type):
        """Return the `data` of each event of `event_type`, deduplicated by webhook ID."""
        events_by_id = {
            headers["webhook-id"]: json.loads(body)
            for body, headers in self.requests
            if "webhook-id" in headers
        }
        return [event["data"] for event in events_by_id.values() if event["type"] == event_type]

    def stop_server(self):
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        self.start_server()
        return self

    def __exit__(self, *_):
        self.responding.set()
        self.stop_server()
