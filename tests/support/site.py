"""Creates cameras, windows, analyses and incidents in the database, without streams or models."""

import io
import time

from sqlalchemy import select

from upstander import Analysis, Settings
from upstander_core.db import analyses, cameras
from upstander_core.queue import windows
from upstander_core.schemas.camera import CameraDefinition
from upstander_core.schemas.messages import Plan, SpanEvidence, WindowScore
from upstander_fusion.incidents.live import LiveFusionService
from upstander_fusion.incidents.uploads import record_upload_incidents
from upstander_ml.decision.verdict import VerdictBuilder
from upstander_recordings.clip_service import ClipService

UNREACHABLE_CAMERA_URL = "rtsp://127.0.0.1:9/stream"
_BOX = (0.3, 0.3, 0.7, 0.7)


def add_camera(backend, name="Hall", **options):
    with backend.database.begin_write() as session:
        return cameras.add_camera(
            session, CameraDefinition(name=name, url=UNREACHABLE_CAMERA_URL, **options)
        ).id


def make_evidence(*probabilities):
    """Return evidence with one consecutive 2 s window for each probability."""
    scores = (
        WindowScore(2 * index, 2 * index + 2, probability, _BOX)
        for index, probability in enumerate(probabilities)
    )
    return SpanEvidence("model", 0.8, tuple(scores))


def process_live_window(
    backend, camera_id, probability, age_s=2.0, audio_probability=None, clip=b"clip"
):
    """Enqueue one live window with the given probabilities, and run fusion on it."""
    with backend.database.begin_write() as session:
        windows.enqueue_window(
            session, camera_id, time.time() - age_s, clip, has_audio=audio_probability is not None
        )
        windows.advance_window_stage(
            session, windows.claim_window(session, "video"), "video", make_evidence(probability)
        )
        if audio_probability is not None:
            windows.advance_window_stage(
                session,
                windows.claim_window(session, "audio"),
                "audio",
                make_evidence(audio_probability),
            )
    drain_service(LiveFusionService(backend))


def create_finished_analysis(backend, clip, probabilities, **fields):
    plan = Plan(2.0 * len(probabilities))
    analysis = VerdictBuilder(Settings())(
        queued_analysis := Analysis(**fields), plan, [make_evidence(*probabilities)], []
    )
    backend.blobs.put_blob(analysis.id, io.BytesIO(clip))
    with backend.database.begin_write() as session:
        analyses.add_analysis(session, queued_analysis)
        analyses.store_analysis_result(session, analysis)
        record_upload_incidents(session, backend.settings, analysis)
    return analysis


def extract_clips(backend):
    drain_service(ClipService(backend))


def drain_service(service):
    """Run the tasks of `service` in this thread until it can claim no more."""
    while task := service.claim_task([]):
        service.run_task(task)


def list_rows(backend, table):
    with backend.database.begin_read() as session:
        return session.scalars(select(table).order_by(*table.__table__.primary_key)).all()
