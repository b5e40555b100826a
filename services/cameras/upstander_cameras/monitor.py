"""Step 2 of 5 from camera to alert: queues one camera's windows with motion for scoring.

Previous step: `stream/reader.py` yields the windows, in a decoder process that this module starts.
Next step: `upstander_core/runtime/window_scoring.py` claims and scores each queued window.
"""

import threading
from functools import partial

from upstander_cameras.messages import CapturedWindow, StreamConfig
from upstander_cameras.reconnection import read_with_reconnection
from upstander_cameras.recorder import Recorder
from upstander_cameras.state import CameraState
from upstander_cameras.stream.reader import MAX_LAG_S, read_camera
from upstander_core.config.settings import Settings
from upstander_core.db import cameras
from upstander_core.db.database import TRANSIENT_DATABASE_ERRORS
from upstander_core.db.tables import CameraRow
from upstander_core.media.decoder import Decoder
from upstander_core.media.windows import WINDOW_S
from upstander_core.queue import windows
from upstander_core.runtime.backend import Backend
from upstander_core.schemas.errors import MediaError
from upstander_core.schemas.messages import Failure

# The timeout must include the wait for the stream's first keyframe.
_DECODER_TIMEOUT_S = 30.0
# The decoder's own messages for these error codes describe files, not streams.
_FAULTS_BY_DECODER_ERROR = {
    "decoder_timeout": Failure("no_pictures", "The stream contains no decodable frames."),
    "decoder_crashed": Failure("bad_stream", "The decoder crashed on this stream."),
}


def build_stream_config(row: CameraRow, settings: Settings) -> StreamConfig:
    definition = cameras.parse_definition(row)
    audio_enabled = definition.sound and settings.audio_enabled
    return StreamConfig(
        definition.url, audio_enabled, definition.ignore_zones, settings.limits, definition.rotation
    )


class CameraMonitor:
    """The long-running task that the cameras service runs for each leased camera."""

    analysis_id = None

    def __init__(self, backend: Backend, row: CameraRow) -> None:
        self.camera_id, self.stream_config = row.id, build_stream_config(row, backend.settings)
        self.recorder = Recorder(backend)
        self._backend = backend
        self._state = CameraState(row, backend.settings)
        self._decoder = Decoder(_DECODER_TIMEOUT_S)
        self._stop_event = threading.Event()

    def run_until_stopped(self) -> None:
        read_with_reconnection(
            partial(self._decoder.run_reader, read_camera, self.stream_config),
            on_window=self._handle_window,
            on_error=self._handle_stream_error,
            stop_event=self._stop_event,
        )

    def stop_monitoring(self) -> None:
        self._stop_event.set()
        self._decoder.close()

    def sync_row(self, row: CameraRow) -> None:
        self._state.sync_row(row)

    def _handle_window(self, window: CapturedWindow) -> None:
        """Buffer the window's footage, and queue the window if it has motion and is armed."""
        self.recorder.add_chunks(window.recording_chunks)
        self._state.record_window(window)
        if window.clip is None or not self._state.is_armed:
            self._backend.metrics.count_windows("still" if self._state.is_armed else "unarmed")
            return
        try:
            with self._backend.database.begin_write() as session:
                dropped_count = windows.enqueue_window(
                    session, self.camera_id, window.started_at, window.clip, window.has_audio
                )
        except TRANSIENT_DATABASE_ERRORS:
            dropped_count = 1
        self._backend.broker.wake_service("video")
        self._record_dropped_windows(dropped_count)

    def _handle_stream_error(self, error: MediaError) -> None:
        self._state.snapshot = None
        # Stopping kills the decoder process, which is not a fault of the camera.
        if self._stop_event.is_set():
            return
        if error.code == "lagging" and self._state.is_armed:
            self._record_dropped_windows(round(MAX_LAG_S / WINDOW_S))
        fault = _FAULTS_BY_DECODER_ERROR.get(error.code, Failure(error.code, error.message))
        self._state.set_fault(fault)

    def _record_dropped_windows(self, window_count: int) -> None:
        self._state.record_dropped_windows(window_count)
        self._backend.metrics.count_windows("dropped", window_count)
