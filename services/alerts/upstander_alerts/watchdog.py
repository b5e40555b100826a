"""Detects cameras that go offline or come online, and gaps in coverage, and enqueues their events.

The watchdog runs in the alerts service, so it is independent of the services that it monitors.
"""

import logging
import time
from collections import deque
from datetime import UTC, datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from upstander_core.db import cameras, counters, coverage, heartbeats, outbox
from upstander_core.db.tables import CameraRow
from upstander_core.queue import windows
from upstander_core.runtime.backend import Backend
from upstander_core.schemas.api import CameraEvent, CameraEventType, Coverage, CoverageEvent

INTERVAL_S = 1.0
_LIVE_SERVICES = ("cameras", "video", "fusion")
# Overload means this many dropped windows in one grace period, with drops in both of its halves.
_MIN_OVERLOAD_DROPS = 3
_OK = Coverage(status="ok", message="No gap in coverage is known.")
_OVERLOADED = Coverage(
    status="overloaded", message="Windows are being dropped unanalysed, so a fight may be missed."
)

logger = logging.getLogger(__name__)


class Watchdog:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._settings = backend, backend.settings
        self._grace_s = backend.settings.grace_s
        self._running_since = self._last_check_at = self._last_stalled_at = 0.0
        self._last_alive_at: dict[str, float] = {}
        # Pairs of a time and the total number of dropped windows, over the last grace period.
        self._drop_history: deque[tuple[float, float]] = deque()

    def run_checks(self) -> None:
        now = time.time()
        # After startup or an outage, the grace period of every camera and service restarts.
        if now - self._last_check_at > heartbeats.TIMEOUT_S:
            self._running_since = now
            self._drop_history.clear()
        with self._backend.database.begin_write() as session:
            self._backend.metrics.count_windows("dropped", windows.delete_expired_windows(session))
            cameras_changed = self._check_cameras(session, now)
            coverage_changed = self._check_coverage(session, now)
        self._last_check_at = time.time()
        if cameras_changed or coverage_changed:
            self._backend.broker.wake_service("alerts")

    def _check_cameras(self, session: Session, now: float) -> bool:
        """Update the status of each camera. Return whether an event was enqueued."""
        last_frame_at = func.coalesce(CameraRow.seen_at, CameraRow.created_at)
        went_offline = (CameraRow.status != "offline") & (last_frame_at < now - self._grace_s)
        is_streaming = CameraRow.fault_code.is_(None) & (
            CameraRow.seen_at > now - heartbeats.TIMEOUT_S
        )
        came_online = (CameraRow.status != "online") & is_streaming
        query = select(CameraRow).where(went_offline | came_online)
        events = []
        for row in session.scalars(query.with_for_update(skip_locked=True)).all():
            if event_type := self._update_camera_status(row, now):
                camera = cameras.load_camera(row, self._settings)
                events.append(
                    CameraEvent(type=event_type, timestamp=datetime.now(UTC), data=camera)
                )
        for event in events:
            logger.warning("%s: %s", event.type, event.data.name)
            outbox.enqueue_fault_event(session, self._settings, event)
        return bool(events)

    def _update_camera_status(self, row: CameraRow, now: float) -> CameraEventType | None:
        if (row.seen_at or row.created_at) >= now - self._grace_s:
            previous_status, row.status = row.status, "online"
            return "camera.online" if previous_status == "offline" else None
        # Outside its schedule, a camera may be dark or unplugged on purpose.
        if now - self._running_since > self._grace_s and cameras.is_armed(row, self._settings):
            row.status = "offline"
            return "camera.offline"
        return None

    def _check_coverage(self, session: Session, now: float) -> bool:
        """Update the stored coverage. Return whether it changed."""
        new_coverage = self._compute_coverage(session, now)
        if new_coverage is None or new_coverage == coverage.get_coverage(session):
            return False
        if coverage.update_coverage(session, new_coverage):
            logger.warning("%s", new_coverage.message)
            event = CoverageEvent(
                type="coverage.restored" if new_coverage == _OK else "coverage.degraded",
                timestamp=datetime.now(UTC),
                data=new_coverage,
            )
            outbox.enqueue_fault_event(session, self._settings, event)
        return True

    def _compute_coverage(self, session: Session, now: float) -> Coverage | None:
        """Return the current coverage, or None if it is undetermined and the stored one applies."""
        grace_start = now - self._grace_s
        self._last_alive_at |= dict.fromkeys(heartbeats.count_live_workers(session), now)
        history = self._drop_history
        history.append((now, counters.load_totals(session)["windows", "dropped"]))
        while len(history) > 1 and history[1][0] <= grace_start:
            history.popleft()
        if now - self._running_since <= self._grace_s:
            return None
        dead_services = [
            name for name in _LIVE_SERVICES if self._last_alive_at.get(name, 0) < grace_start
        ]
        if dead_services and cameras.count_cameras(session):
            self._last_stalled_at = now
            names = ", ".join(dead_services)
            message = f"No camera is being analysed, because a service is not running: {names}."
            return Coverage(status="stalled", message=message)
        first, middle, last = (history[index][1] for index in (0, len(history) // 2, -1))
        if first < middle < last and last - first >= _MIN_OVERLOAD_DROPS:
            # A dead service also causes drops before it is reported and just after it recovers.
            # Those are not overload.
            all_alive = all(self._last_alive_at.get(name) == now for name in _LIVE_SERVICES)
            recently_stalled = now - self._last_stalled_at <= self._grace_s
            return _OVERLOADED if all_alive and not recently_stalled else None
        return _OK if first == last else None
