"""Distribution of cameras over replicas. No monitor is started, so no stream is opened."""

from unittest.mock import Mock

import pytest
from sqlalchemy import update

from tests.support.site import add_camera, list_rows, process_live_window
from upstander_cameras.monitor import CameraMonitor
from upstander_cameras.service import CamerasService
from upstander_core.db import heartbeats
from upstander_core.db.tables import CameraRow


@pytest.fixture
def stopped_monitors(monkeypatch):
    stopped = []
    monkeypatch.setattr(CameraMonitor, "stop_monitoring", lambda monitor: stopped.append(monitor))
    return stopped


def set_replica_count(monkeypatch, replica_count):
    monkeypatch.setattr(
        heartbeats, "count_live_workers", Mock(return_value={"cameras": replica_count})
    )


def claim_cameras(service):
    monitors = []
    while monitor := service.claim_task(monitors):
        monitors.append(monitor)
    return monitors


def test_each_replica_claims_up_to_its_quota(backend, monkeypatch):
    for name in "abc":
        add_camera(backend, name)
    set_replica_count(monkeypatch, 2)
    assert [len(claim_cameras(CamerasService(backend))) for _ in range(2)] == [2, 1]


def test_rebalancing_moves_one_camera_without_an_incident(backend, monkeypatch, stopped_monitors):
    camera_ids = [add_camera(backend, name) for name in "abcd"]
    service = CamerasService(backend)
    monitors = claim_cameras(service)
    process_live_window(backend, camera_ids[0], 0.9)
    set_replica_count(monkeypatch, 2)
    service.renew_leases(monitors)
    assert [monitor.camera_id for monitor in stopped_monitors] == [camera_ids[1]]


def test_stale_replica_stops_its_monitor_and_cannot_release(backend, stopped_monitors):
    add_camera(backend)
    stale_service, new_service = CamerasService(backend), CamerasService(backend)
    stale_monitors = claim_cameras(stale_service)
    with backend.database.begin_write() as session:
        session.execute(update(CameraRow).values(leased_until=0))
    new_monitors = claim_cameras(new_service)
    new_service.renew_leases(new_monitors)
    stale_service.renew_leases(stale_monitors)
    assert stopped_monitors == stale_monitors
    stale_service.release_leases(stale_monitors)
    assert list_rows(backend, CameraRow)[0].watcher is not None
    new_service.release_leases(new_monitors)
    (row,) = list_rows(backend, CameraRow)
    assert (row.watcher, row.leased_until) == (None, 0)
