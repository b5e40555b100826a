import json
import time

import pytest
from sqlalchemy import update

from tests.support.site import add_camera, list_rows
from upstander_alerts.watchdog import Watchdog
from upstander_core.db import heartbeats
from upstander_core.db.tables import CameraRow, DeliveryRow


class WatchdogSimulation:
    """Runs two watchdogs, as two replicas would, on a simulated clock."""

    def __init__(self, backend, monkeypatch):
        self.backend, self.now = backend, time.time()
        monkeypatch.setattr(time, "time", lambda: self.now)
        self._watchdogs = [Watchdog(backend), Watchdog(backend)]

    def advance_clock(self, duration_s, is_streaming=True, drops_per_step=0):
        """Run in steps of 4 s, and return the titles of all notifications so far."""
        for _ in range(duration_s // 4):
            self.now += 4
            self.backend.metrics.count_windows("dropped", drops_per_step)
            with self.backend.database.begin_write() as session:
                for service in ("cameras", "video", "fusion"):
                    heartbeats.record_heartbeat(session, service, service)
                self.backend.metrics.flush_counters(session)
                if is_streaming:
                    session.execute(update(CameraRow).values(seen_at=self.now))
            for watchdog in self._watchdogs:
                watchdog.run_checks()
        return [json.loads(row.body)["title"] for row in list_rows(self.backend, DeliveryRow)]


@pytest.fixture
def simulation(open_backend, monkeypatch):
    channels = [
        {"name": "it", "urls": ["json://127.0.0.1:9/it"], "faults": True},
        {"name": "teachers", "urls": ["json://127.0.0.1:9/teachers"]},
    ]
    backend = open_backend(channels=channels, grace_s=16)
    add_camera(backend)
    add_camera(backend, "Never armed", schedule=[])
    return WatchdogSimulation(backend, monkeypatch)


def test_offline_camera_is_reported_once_after_the_grace_period(simulation):
    simulation.advance_clock(24)
    assert simulation.advance_clock(12, is_streaming=False) == []
    assert simulation.advance_clock(20, is_streaming=False) == ["Camera offline"]
    assert simulation.advance_clock(8) == ["Camera offline", "Camera online"]


def test_restart_of_all_services_sends_no_notification(simulation):
    simulation.advance_clock(24)
    simulation.now += 600
    simulation.advance_clock(8, is_streaming=False)
    assert simulation.advance_clock(20) == []


def test_sustained_drops_degrade_coverage_and_a_burst_does_not(simulation):
    simulation.advance_clock(24)
    simulation.advance_clock(4, drops_per_step=50)
    assert simulation.advance_clock(24) == []
    assert simulation.advance_clock(24, drops_per_step=2) == ["Coverage degraded"]
    assert simulation.advance_clock(24) == ["Coverage degraded", "Coverage restored"]
