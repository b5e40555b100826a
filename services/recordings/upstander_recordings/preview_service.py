"""Encodes the previews of uploads that a browser has requested."""

from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy.orm import Session

from upstander_core.media.clip import Clip
from upstander_core.media.decoder import Decoder
from upstander_core.queue import previews
from upstander_core.queue.previews import PreviewRequest
from upstander_core.runtime.backend import Backend
from upstander_core.runtime.queue_service import QueueService
from upstander_core.schemas.errors import MediaError
from upstander_recordings.splicing import splice_recordings


class PreviewService(QueueService[PreviewRequest]):
    def __init__(self, backend: Backend) -> None:
        super().__init__(backend, "recordings", slots=1)
        self._decoder = Decoder(backend.settings.decode_timeout_s)

    def claim_from_queue(
        self, session: Session, running: Collection[PreviewRequest]
    ) -> PreviewRequest | None:
        return previews.claim_preview(session)

    def run_task(self, request: PreviewRequest) -> None:
        outcome: bytes | str
        try:
            outcome = self.backend.run_blob_operation_with_retry(
                lambda: self._encode_preview(request)
            )
        except MediaError as error:
            outcome = error.message
        self.backend.database.run_transaction_with_retry(
            lambda session: previews.finish_preview(session, request, outcome)
        )

    def _encode_preview(self, request: PreviewRequest) -> bytes:
        settings = self.backend.settings
        upload = Clip(self.backend.blobs.get_blob(request.analysis_id), settings.limits)
        times = request.start_s, request.start_s, request.start_s + previews.PREVIEW_DURATION_S
        with TemporaryDirectory() as temporary_directory:
            output_path = Path(temporary_directory, "preview.mp4")
            list(
                self._decoder.run_reader(
                    splice_recordings, [(0.0, upload)], times, settings.audio_enabled, output_path
                )
            )
            return output_path.read_bytes()
