"""Distributes the cameras evenly over the replicas of the cameras service.

A replica leases each camera that it monitors. If the lease expires, another replica claims it.
"""

import math
import uuid
from collections.abc import Collection
from functools import partial

from sqlalchemy import select
from sqlalchemy.orm import Session

from upstander_cameras.monitor import CameraMonitor, build_stream_config
from upstander_core.db import cameras, heartbeats
from upstander_core.db.tables import CameraRow, IncidentRow
from upstander_core.queue import windows
from upstander_core.queue.lease_queue import Lease, LeaseQueue
from upstander_core.runtime.backend import Backend
from upstander_core.runtime.periodic import call_and_log_errors
from upstander_core.runtime.queue_service import QueueService
from upstander_core.schemas.incident import UNFINISHED_FOOTAGE

_CAMERA_QUEUE = LeaseQueue(
    table=CameraRow,
    id_column=CameraRow.id,
    lease_column=CameraRow.leased_until,
    duration_s=heartbeats.TIMEOUT_S,
    owner_column=CameraRow.watcher,
    order_by=[CameraRow.name],
    get_release_values=lambda: {"watcher": None},
)


class CamerasService(QueueService[CameraMonitor]):
    def __init__(self, backend: Backend) -> None:
        super().__init__(backend, "cameras", slots=10_000)
        # Open the blob store now, so that a bad UPSTANDER_BLOB_URL fails at startup and not
        # during an incident.
        backend.blobs  # noqa: B018
        self._replica_id = uuid.uuid4().hex
        self._monitors: list[CameraMonitor] = []

    def claim_from_queue(
        self, session: Session, running: Collection[CameraMonitor]
    ) -> CameraMonitor | None:
        if len(running) >= _compute_camera_quota(session):
            return None
        row = _CAMERA_QUEUE.claim_row(
            session, owner=self._replica_id, excluded_ids=[monitor.camera_id for monitor in running]
        )
        return CameraMonitor(self.backend, row) if row else None

    def run_task(self, monitor: CameraMonitor) -> None:
        try:
            monitor.run_until_stopped()
        finally:
            self._release_cameras([monitor])

    def renew_leases(self, running: Collection[CameraMonitor]) -> None:
        """Renew the leases, and stop each monitor whose camera is lost, changed or over quota."""
        self._monitors = monitors = list(running)
        with self.backend.database.begin_write() as session:
            owned_rows = _CAMERA_QUEUE.lock_owned_rows(session, self._build_leases(monitors))
            rows = {row.id: row for row in owned_rows}
            current_monitors = [
                monitor
                for monitor in monitors
                if self._has_current_config(monitor, rows.get(monitor.camera_id))
            ]
            for monitor in current_monitors:
                monitor.sync_row(rows[monitor.camera_id])
            _CAMERA_QUEUE.renew_leases(session, self._build_leases(current_monitors))
            surplus_monitor = _select_surplus_monitor(session, current_monitors)
            self.backend.metrics.count_windows("dropped", windows.delete_expired_windows(session))
        for monitor in monitors:
            if monitor is surplus_monitor or monitor not in current_monitors:
                monitor.stop_monitoring()

    def release_leases(self, unfinished: Collection[CameraMonitor]) -> None:
        self._release_cameras(unfinished)
        self.store_incident_recordings()

    def store_incident_recordings(self) -> None:
        """Store the new recording chunks of every incident whose footage is unfinished."""
        if not (monitors := self._monitors):
            return
        with self.backend.database.begin_read() as session:
            incidents = _list_recording_incidents(session)
        for monitor in monitors:
            call_and_log_errors(partial(self._store_camera_recordings, monitor, incidents))

    def _store_camera_recordings(
        self, monitor: CameraMonitor, incidents: list[IncidentRow]
    ) -> None:
        camera_incidents = [row for row in incidents if row.camera_id == monitor.camera_id]
        if monitor.recorder.store_footage(camera_incidents):
            self.backend.broker.wake_service("recordings")

    def _has_current_config(self, monitor: CameraMonitor, row: CameraRow | None) -> bool:
        return (
            row is not None
            and build_stream_config(row, self.backend.settings) == monitor.stream_config
        )

    def _release_cameras(self, monitors: Collection[CameraMonitor]) -> None:
        for monitor in monitors:
            monitor.stop_monitoring()
        leases = self._build_leases(monitors)
        with self.backend.database.begin_write() as session:
            # Fusion locks a camera's row for every window. Wait for that lock, since a camera
            # whose release is skipped stays unmonitored until its lease expires.
            _CAMERA_QUEUE.lock_owned_rows(session, leases)
            _CAMERA_QUEUE.release_leases(session, leases)
        self.backend.broker.wake_service("cameras")

    def _build_leases(self, monitors: Collection[CameraMonitor]) -> list[Lease]:
        return [Lease(monitor.camera_id, self._replica_id) for monitor in monitors]


def _compute_camera_quota(session: Session) -> int:
    """Return the maximum number of cameras per replica."""
    replica_count = max(1, heartbeats.count_live_workers(session)["cameras"])
    return math.ceil(cameras.count_cameras(session) / replica_count)


def _select_surplus_monitor(
    session: Session, monitors: list[CameraMonitor]
) -> CameraMonitor | None:
    """Select a camera to move to another replica, if `monitors` exceeds the quota.

    A camera is unmonitored while it moves, so cameras move one at a time, and never during an
    incident.
    """
    if len(monitors) <= _compute_camera_quota(session):
        return None
    recording_ids = {incident.camera_id for incident in _list_recording_incidents(session)}
    return next((monitor for monitor in monitors if monitor.camera_id not in recording_ids), None)


def _list_recording_incidents(session: Session) -> list[IncidentRow]:
    query = select(IncidentRow).filter_by(source="camera")
    return list(session.scalars(query.where(IncidentRow.footage.in_(UNFINISHED_FOOTAGE))))
