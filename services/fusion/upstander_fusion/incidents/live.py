"""Fuses the evidence of each live window and updates the camera's incident.

Step 4 of 5 from camera to alert. In the previous step,
`upstander_core/runtime/window_scoring.py` stored the video and audio evidence in the window's row.
When a window opens an incident, the incident and its deliveries are committed together. In the next
step, `upstander_alerts/service.py` sends those deliveries.
"""

import logging
import time
from dataclasses import replace

from sqlalchemy.orm import Session

from upstander_core.db import cameras
from upstander_core.db.tables import CameraRow, IncidentRow
from upstander_core.media.windows import WINDOW_S
from upstander_core.queue import windows
from upstander_core.queue.windows import LiveWindow
from upstander_core.runtime.backend import Backend
from upstander_core.runtime.recording_chunks import store_recording_chunk
from upstander_core.runtime.window_service import WindowService
from upstander_core.schemas import wire
from upstander_core.schemas.analysis import Segment
from upstander_core.schemas.messages import SpanEvidence
from upstander_fusion.incidents import tracking
from upstander_ml.decision.fusion import fuse_live_window
from upstander_ml.decision.rules import FusionRule
from upstander_ml.decision.source import EvidenceSource

logger = logging.getLogger(__name__)


class LiveFusionService(WindowService):
    def __init__(self, backend: Backend) -> None:
        # Fusion takes milliseconds. The extra slots are for tasks that wait for the blob store.
        super().__init__(backend, "fusion", slots=8)
        self._default_rule = FusionRule.from_settings(backend.settings)

    def run_task(self, window: LiveWindow) -> None:
        backend = self.backend
        with backend.database.begin_write() as session:
            camera = CameraRow.find_by_id(session, window.camera_id, lock=True)
            windows.delete_window(session, window)
            new_incident = self._process_window(session, camera, window) if camera else None
        backend.metrics.record_duration("window", time.time() - window.started_at - WINDOW_S)
        if new_incident:
            backend.broker.wake_service("alerts")
            backend.metrics.count_incidents("camera")
            logger.info("Incident %s opened", new_incident.id)
            # The fallback footage, in case the cameras service dies before it stores its recording.
            store_recording_chunk(backend, new_incident.id, window.clip, window.started_at)

    def close_expired_incidents(self) -> None:
        backend = self.backend
        with backend.database.begin_write() as session:
            closed_count = tracking.close_expired_incidents(session, backend.settings, time.time())
        if closed_count:
            backend.broker.wake_service("alerts")

    def _process_window(
        self, session: Session, camera: CameraRow, window: LiveWindow
    ) -> IncidentRow | None:
        """Fuse the evidence of `window`, and return the incident that it opens, if any."""
        settings = self.backend.settings
        video, audio = (
            _decode_evidence(window.video_evidence),
            _decode_evidence(window.audio_evidence),
        )
        verdict = fuse_live_window(self._select_rule(camera), video, audio)
        self.backend.metrics.count_windows("scored" if verdict else "dropped")
        if verdict is None:
            camera.windows_dropped += 1
            return None
        start_s = window.started_at
        fused = Segment(start_s=start_s, end_s=start_s + WINDOW_S, probability=verdict.probability)
        return tracking.apply_window(session, settings, camera, fused, verdict.box)

    def _select_rule(self, camera: CameraRow) -> FusionRule:
        is_strict = cameras.parse_definition(camera).calm_sound_means_play
        if is_strict is None:
            return self._default_rule
        return replace(self._default_rule, is_strict=is_strict)


def _decode_evidence(message: bytes | None) -> EvidenceSource:
    spans = [wire.decode_message(SpanEvidence, message)] if message else []
    return EvidenceSource.from_spans(spans)
