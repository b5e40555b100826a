"""Holds a monitored camera's state in memory between updates of its database row."""

import logging
import time
from collections import Counter

from upstander_cameras.messages import CapturedWindow
from upstander_core.config.settings import Settings
from upstander_core.db import cameras
from upstander_core.db.tables import CameraRow
from upstander_core.media.windows import WINDOW_S
from upstander_core.schemas.messages import Failure

logger = logging.getLogger(__name__)


class CameraState:
    """The monitor's thread updates this state, and the lease renewal thread calls `sync_row`."""

    def __init__(self, row: CameraRow, settings: Settings) -> None:
        self.is_armed = cameras.is_armed(row, settings)
        self.snapshot: bytes | None = None
        self._settings, self._name = settings, row.name
        self._fault = Failure(row.fault_code, row.fault_message or "") if row.fault_code else None
        self._last_healthy_at = row.seen_at
        self._unsynced_counts: Counter[str] = Counter()

    def record_window(self, window: CapturedWindow) -> None:
        self.snapshot = window.snapshot
        self.set_fault(window.fault)
        if window.fault is None:
            self._last_healthy_at = time.time()
            self._unsynced_counts["monitored"] += self.is_armed

    def record_dropped_windows(self, window_count: int) -> None:
        self._unsynced_counts["dropped"] += window_count

    def set_fault(self, fault: Failure | None) -> None:
        if fault != self._fault:
            message = fault.message if fault else "The stream has recovered."
            logger.info("Camera %s: %s", self._name, message)
        self._fault = fault

    def sync_row(self, row: CameraRow) -> None:
        """Write the fault, counters and snapshot to `row`, and read whether the camera is armed."""
        self._name, self.is_armed = row.name, cameras.is_armed(row, self._settings)
        fault, counts, self._unsynced_counts = self._fault, self._unsynced_counts, Counter()
        row.fault_code, row.fault_message = (fault.code, fault.message) if fault else (None, None)
        row.seen_at = self._last_healthy_at
        row.windows_dropped += counts["dropped"]
        if cameras.parse_definition(row).trial:
            row.trial_watched_s += WINDOW_S * max(0, counts["monitored"] - counts["dropped"])
        if row.picture_wanted_at > time.time() - cameras.SNAPSHOT_TTL_S:
            row.picture = self.snapshot
        elif row.picture_wanted_at:
            row.picture, row.picture_wanted_at = None, 0.0
