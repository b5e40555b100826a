"""`doctor` on the host of a Compose installation, with a fake Docker Engine API server."""

import json
import re
import struct
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from upstander.doctor.checks import run_checks

SERVICES = "postgres redis gateway video audio fusion alerts cameras recordings"
HEALTHY_STATE = {
    "Status": "running",
    "ExitCode": 0,
    "OOMKilled": False,
    "Health": {"Status": "healthy"},
}
GATEWAY_FINDING = {"check": "database", "status": "ok", "detail": "Reported by the gateway."}


class DockerEngineHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, states = urlsplit(self.path), self.server.states
        if url.path == "/version":
            self._send_json({"ApiVersion": "1.47"})
        elif url.path.endswith("/containers/json"):
            filters = parse_qs(url.query)["filters"][0]
            matches_project = "com.docker.compose.project=upstander" in filters
            self._send_json([{"Id": name} for name in states if matches_project])
        elif match := re.search(r"/containers/(\w+)/json", url.path):
            name, labels = match[1], {"com.docker.compose.service": match[1]}
            attributes = {"Id": name, "Name": f"/upstander-{name}-1", "Config": {"Labels": labels}}
            self._send_json(attributes | {"State": states[name], "RestartCount": 0})
        else:
            self._send_json({"ExitCode": 0})

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        if self.path.endswith("/containers/gateway/exec"):
            self._send_json({"Id": "exec"})
            return
        self.send_response(101)
        self.end_headers()
        # The SDK reads the output from the raw socket, so it must not be buffered with the headers.
        time.sleep(0.3)
        output = json.dumps([GATEWAY_FINDING]).encode()
        self.wfile.write(struct.pack(">BxxxL", 1, len(output)) + output)

    def _send_json(self, document):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def container_states(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), DockerEngineHandler) as server:
        server.states = dict.fromkeys(SERVICES.split(), HEALTHY_STATE)
        server.states["migrate"] = {"Status": "exited", "ExitCode": 0, "OOMKilled": False}
        monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("UPSTANDER_DATA_DIR", str(tmp_path / "data"))
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server.states
        server.shutdown()


def get_faults(project="upstander"):
    findings = run_checks(None, project)
    return {finding.check: finding.detail for finding in findings if finding.status == "fault"}


def test_container_findings_are_followed_by_gateway_findings(container_states):
    findings = list(run_checks(None, "upstander"))
    assert [finding.status for finding in findings] == ["ok"] * 11
    assert findings[-1].model_dump() == GATEWAY_FINDING


@pytest.mark.parametrize(
    ("service", "state", "expected_text"),
    [
        ("video", {"Status": "exited", "ExitCode": 137, "OOMKilled": True}, "out of memory"),
        ("migrate", {"Status": "exited", "ExitCode": 2}, "exit status 2"),
        ("alerts", {"Status": "restarting", "ExitCode": 1}, "restarting"),
        ("redis", {"Health": {"Status": "unhealthy"}}, "health check fails"),
    ],
)
def test_unhealthy_container_is_reported(container_states, service, state, expected_text):
    container_states[service] = HEALTHY_STATE | state
    ((name, detail),) = get_faults().items()
    assert name == f"upstander-{service}-1"
    assert expected_text in detail


@pytest.mark.parametrize("service", ["fusion", "recordings"])
def test_missing_container_is_reported(container_states, service):
    del container_states[service]
    assert list(get_faults()) == [service]


def test_unknown_project_runs_local_checks_without_writing(container_states, tmp_path):
    assert "upstander serve" in get_faults("another")["database"]
    assert list(tmp_path.iterdir()) == []


def test_unknown_setting_is_reported(container_states, monkeypatch):
    monkeypatch.setenv("UPSTANDER_APIKEY", "x")
    assert "UPSTANDER_APIKEY" in get_faults("another")["settings"]
