"""The liveness and readiness probes."""

import pytest

from tests.support.gateway import assert_problem
from tests.support.site import add_camera
from upstander_core.db import heartbeats


@pytest.fixture
def record_heartbeats(backend, monkeypatch):
    """Return a function that marks services as alive for the rest of the test."""
    monkeypatch.setattr(heartbeats, "TIMEOUT_S", 600)

    def record_service_heartbeats(*services):
        with backend.database.begin_write() as session:
            for service in services:
                heartbeats.record_heartbeat(session, service, service)

    return record_service_heartbeats


def test_gateway_without_workers_is_alive_but_not_ready(api):
    assert api.get("/healthz").status_code == 200
    response = api.get("/readyz")
    assert_problem(response, 503, "not_ready")
    assert "video" in response.json()["detail"]


def test_readiness_requires_recordings_but_not_cameras(api, backend, record_heartbeats):
    add_camera(backend)
    record_heartbeats("video", "audio", "fusion", "alerts")
    assert api.get("/readyz").json()["detail"] == "Waiting for: recordings."
    assert 'upstander_workers{queue="recordings"} 0.0' in api.get("/metrics").text
    record_heartbeats("recordings")
    assert api.get("/readyz").status_code == 200
    assert 'upstander_workers{queue="recordings"} 1.0' in api.get("/metrics").text
