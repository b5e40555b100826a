"""Run all Schemathesis checks against the OpenAPI document that the gateway serves."""

import os
import socket
import subprocess
import sys
from pathlib import Path

from tests.support.gateway import run_gateway
from upstander_core.db import heartbeats


def test_api_conforms_to_openapi_document(backend, tmp_path, monkeypatch):
    real_getaddrinfo = socket.getaddrinfo

    def resolve_loopback_only(host, *args, **options):
        """Keep generated webhook host names from reaching a real DNS resolver."""
        if host != "127.0.0.1":
            raise socket.gaierror
        return real_getaddrinfo(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback_only)
    schemathesis = Path(sys.executable).with_name("schemathesis")
    config_path = Path(__file__).with_name("schemathesis.toml")
    hooks_path = Path(__file__).with_name("schemathesis_hooks.py")
    monkeypatch.setattr(heartbeats, "TIMEOUT_S", 600)
    with backend.database.begin_write() as session:
        for service in heartbeats.list_expected_services(session, backend.settings):
            heartbeats.record_heartbeat(session, service, service)
    # No service runs, so no generated webhook or camera URL is contacted. `is_stopping` makes
    # requests with a `wait` parameter return immediately.
    with run_gateway(backend, is_stopping=lambda: True) as api:
        document_url = str(api.base_url.join("/openapi.json"))
        result = subprocess.run(
            [schemathesis, "--config-file", config_path, "run", document_url],
            cwd=tmp_path,
            env=os.environ | {"SCHEMATHESIS_HOOKS": str(hooks_path)},
            capture_output=True,
            text=True,
        )
    assert result.returncode == 0, result.stdout
