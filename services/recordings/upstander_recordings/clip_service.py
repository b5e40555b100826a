"""Extracts the clip and the snapshot of an incident in a decoder process, and stores them."""

import io
import logging
import time
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy.orm import Session

from upstander_core.media.clip import Clip
from upstander_core.media.decoder import Decoder
from upstander_core.queue.jobs import ATTEMPTS_EXHAUSTED, MAX_ATTEMPTS
from upstander_core.runtime.backend import Backend
from upstander_core.runtime.queue_service import RenewingQueueService
from upstander_core.schemas.errors import MediaError
from upstander_core.storage.blobs.names import generate_incident_blob_name
from upstander_core.storage.digest import compute_sha256
from upstander_recordings import clip_jobs
from upstander_recordings.clip_jobs import ClipJob, ClipResult
from upstander_recordings.splicing import ConcatenatedFile, SpliceResult, splice_recordings

logger = logging.getLogger(__name__)


class ClipService(RenewingQueueService[ClipJob]):
    queue = clip_jobs.CLIP_QUEUE

    def __init__(self, backend: Backend) -> None:
        super().__init__(backend, "recordings", slots=1)
        self._blobs = backend.blobs
        self._decoder = Decoder(backend.settings.decode_timeout_s)

    def claim_from_queue(self, session: Session, running: Collection[ClipJob]) -> ClipJob | None:
        return clip_jobs.claim_clip_job(session)

    def run_task(self, job: ClipJob) -> None:
        started_at = time.monotonic()
        outcome = None if job.is_up_to_date else self._extract_clip_with_retry(job)
        unused_blobs = self.backend.database.run_transaction_with_retry(
            lambda session: clip_jobs.finish_clip_job(session, job, outcome)
        )
        for blob_name in unused_blobs:
            self._blobs.delete_blob(blob_name)
        self.backend.metrics.record_duration("cut", time.monotonic() - started_at)
        if isinstance(outcome, str):
            logger.warning("Clip extraction failed for incident %s: %s", job.incident_id, outcome)

    def _extract_clip_with_retry(self, job: ClipJob) -> ClipResult | str:
        """Return the new clip, or an error message if the failure is permanent."""
        if job.attempt > MAX_ATTEMPTS:
            return ATTEMPTS_EXHAUSTED.message
        try:
            # A full disk is retried, because the recording chunks are the only copy of the footage.
            return self.backend.outages.run_with_retry(
                lambda: self.backend.run_blob_operation_with_retry(lambda: self._extract_clip(job)),
                "disk",
                is_outage=_is_write_failure,
            )
        except MediaError as error:
            if error.code == "decoder_crashed" and job.attempt < MAX_ATTEMPTS:
                raise  # The lease expires, and the job is claimed again.
            return error.message

    def _extract_clip(self, job: ClipJob) -> ClipResult:
        settings, blobs = self.backend.settings, self._blobs
        files = [
            (started_at, Clip(ConcatenatedFile(tuple(map(blobs.get_blob, names))), settings.limits))
            for started_at, names in job.recordings
        ]
        times = job.start_at, job.peak_at, job.end_at
        clip_blob = generate_incident_blob_name(job.incident_id)
        snapshot_blob = generate_incident_blob_name(job.incident_id)
        with TemporaryDirectory() as temporary_directory:
            output_path = Path(temporary_directory, "clip.mp4")
            messages = self._decoder.run_reader(
                splice_recordings, files, times, settings.audio_enabled, output_path
            )
            (result,) = (message for message in messages if isinstance(message, SpliceResult))
            with output_path.open("rb") as file:
                blobs.put_blob(clip_blob, file)
            blobs.put_blob(snapshot_blob, io.BytesIO(result.snapshot))
            sha256 = compute_sha256(output_path)
        return ClipResult(clip_blob, snapshot_blob, sha256, result.started_at, result.ended_at)


def _is_write_failure(error: BaseException) -> bool:
    return isinstance(error, MediaError) and error.code == "not_written"
