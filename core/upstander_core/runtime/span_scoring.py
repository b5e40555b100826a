"""Runs the upload jobs of the video and audio services: plans a clip, or scores one span of it."""

import logging
import time

from upstander_core.media.clip import Clip
from upstander_core.queue import jobs
from upstander_core.queue.jobs import Job
from upstander_core.runtime.backend import Backend
from upstander_core.runtime.job_service import JobService
from upstander_core.runtime.scorer import SpanScorer
from upstander_core.schemas import wire
from upstander_core.schemas.messages import Interval, Plan, Span, SpanEvidence

logger = logging.getLogger(__name__)


class SpanScoringService(JobService):
    def __init__(self, backend: Backend, scorer: SpanScorer) -> None:
        super().__init__(backend, scorer.medium, scorer.slots)
        self._scorer, self._blobs = scorer, backend.blobs

    def run_task(self, job: Job) -> None:
        started_at = time.monotonic()
        result = self.backend.run_blob_operation_with_retry(lambda: self._compute_result(job))
        duration_s = time.monotonic() - started_at
        audio_enabled = self.backend.settings.audio_enabled
        next_services = self.backend.database.run_transaction_with_retry(
            lambda session: jobs.finish_job(session, job, result, audio_enabled)
        )
        for service in next_services:
            self.backend.broker.wake_service(service, job.analysis_id)
        is_plan = job.request is None
        self.backend.metrics.record_duration("plan" if is_plan else self._scorer.medium, duration_s)
        logger.info("%s in %.2f s", "Planned the clip" if is_plan else "Scored a span", duration_s)

    def _compute_result(self, job: Job) -> Plan | SpanEvidence:
        clip = Clip(self._blobs.get_blob(job.analysis_id), self.backend.settings.limits)
        return self._plan_clip(job, clip) if job.request is None else self._score_span(job, clip)

    def _plan_clip(self, job: Job, clip: Clip) -> Plan:
        if job.is_exhausted:
            return Plan(failure=jobs.ATTEMPTS_EXHAUSTED)
        return self._scorer.plan_clip(clip)

    def _score_span(self, job: Job, clip: Clip) -> SpanEvidence:
        span = wire.decode_message(Span, job.request or b"")
        if job.is_exhausted:
            return SpanEvidence(
                lost=(Interval(span.start_s, span.end_s),), failure=jobs.ATTEMPTS_EXHAUSTED
            )
        return self._scorer.score_span(clip, span)
