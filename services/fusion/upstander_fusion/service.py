"""Builds and stores the verdict of each upload whose spans have all been scored."""

import logging
import time
from contextlib import suppress

from sqlalchemy.orm import Session

from upstander_core.db import analyses
from upstander_core.db.counters import AnalysisOutcome
from upstander_core.db.tables import AnalysisRow
from upstander_core.queue import jobs
from upstander_core.queue.jobs import Job
from upstander_core.runtime.backend import Backend
from upstander_core.runtime.job_service import JobService
from upstander_core.schemas.analysis import ENDED_STATUSES, Analysis
from upstander_core.schemas.errors import StorageError
from upstander_core.schemas.messages import Medium, Plan, SpanEvidence
from upstander_fusion.incidents.uploads import record_upload_incidents
from upstander_ml.decision.verdict import VerdictBuilder

_LIMIT_ERROR_CODES = ("too_large", "too_long", "too_many_pixels")

logger = logging.getLogger(__name__)


class FusionService(JobService):
    def __init__(self, backend: Backend) -> None:
        super().__init__(backend, "fusion", slots=2)
        self._build_verdict = VerdictBuilder(backend.settings)

    def run_task(self, job: Job) -> None:
        started_at, backend = time.monotonic(), self.backend
        inputs = backend.database.run_transaction_with_retry(
            lambda session: _load_inputs(session, job), read_only=True
        )
        if inputs is None:
            return
        pending_analysis, plan, spans = inputs
        analysis = self._build_verdict(
            pending_analysis, plan, spans.get("video", []), spans.get("audio", [])
        )
        if analysis.error and analysis.error.code in _LIMIT_ERROR_CODES:
            with suppress(StorageError):  # Retention deletes the blob later if this call fails.
                backend.blobs.delete_blob(analysis.id)
        counts = backend.database.run_transaction_with_retry(
            lambda session: self._store_result(session, analysis)
        )
        if counts is None:
            return
        delivery_count, incident_count = counts
        if delivery_count or incident_count:
            backend.broker.wake_service("alerts", analysis.id)
        if incident_count:
            backend.broker.wake_service("recordings", analysis.id)
            backend.metrics.count_incidents("upload", incident_count)
        self._report_outcome(analysis, time.monotonic() - started_at)

    def _store_result(self, session: Session, analysis: Analysis) -> tuple[int, int] | None:
        """Return the delivery and incident counts, or None if the analysis has ended already."""
        delivery_count = analyses.store_analysis_result(session, analysis)
        if delivery_count is None:
            return None
        return delivery_count, record_upload_incidents(session, self.backend.settings, analysis)

    def _report_outcome(self, analysis: Analysis, fusion_duration_s: float) -> None:
        metrics = self.backend.metrics
        metrics.record_duration("fusion", fusion_duration_s)
        metrics.record_duration("analysis", time.time() - analysis.created_at.timestamp())
        metrics.count_analysis(_classify_outcome(analysis))
        detail = analysis.error.code if analysis.error else analysis.scene
        logger.info("Analysis ended with status %s: %s", analysis.status, detail or "audio only")


def _load_inputs(
    session: Session, job: Job
) -> tuple[Analysis, Plan, dict[Medium, list[SpanEvidence]]] | None:
    """Load the analysis, its plan and its evidence. Return None if it has ended or is deleted.

    This takes no lock. Finished jobs never change, and they are deleted only when the analysis
    ends or is deleted, in which case `store_analysis_result` discards the verdict.
    """
    row = AnalysisRow.find_by_id(session, job.analysis_id)
    if row is None or row.status in ENDED_STATUSES:
        return None
    # A pending analysis has no windows, and loading them would query the unlocked row again.
    analysis = analyses.load_analysis(row, windows=False)
    if job.is_exhausted:
        return analysis, Plan(failure=jobs.ATTEMPTS_EXHAUSTED), {}
    return analysis, *jobs.load_job_results(session, job.analysis_id)


def _classify_outcome(analysis: Analysis) -> AnalysisOutcome:
    if analysis.error:
        return "failed"
    if analysis.violent is None:
        return "sound_alone"
    return "violent" if analysis.violent else "calm"
