"""The job queue of uploads.

An analysis consists of one planning job, then one scoring job per span, then one fusion job.
"""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Boolean, and_, bindparam, false, select, update
from sqlalchemy.orm import Session

from upstander_core.db.locks import build_skip_locked_filter
from upstander_core.db.tables import AnalysisRow, JobRow
from upstander_core.queue.lease_queue import Lease, LeaseQueue
from upstander_core.schemas import wire
from upstander_core.schemas.messages import Failure, Medium, Plan, ServiceName, Span, SpanEvidence

MAX_ATTEMPTS = 4
ATTEMPTS_EXHAUSTED = Failure(
    "worker_crashed", f"A service failed on this file {MAX_ATTEMPTS} times."
)
_LONG_SPAN_S = 10.0

JOB_QUEUE = LeaseQueue(
    table=JobRow,
    id_column=JobRow.id,
    lease_column=JobRow.leased_until,
    duration_s=10.0,
    attempt_column=JobRow.attempts,
    claim_filter=and_(
        JobRow.service == bindparam("service"),
        JobRow.done == false(),
        (JobRow.attempts == 0) | bindparam("include_retries", type_=Boolean),
        ~JobRow.is_long | bindparam("include_long", type_=Boolean),
    ),
    order_by=[JobRow.due_at],
    # A release means that the worker was stopped, not that the clip failed: refund the attempt.
    get_release_values=lambda: {"attempts": JobRow.attempts - 1},
)


@dataclass(frozen=True, slots=True)
class Job:
    """A claimed job. `request` is an encoded Span, or None for a planning or fusion job."""

    id: str
    analysis_id: str
    attempt: int
    is_long: bool
    request: bytes | None

    @property
    def lease(self) -> Lease:
        return Lease(self.id, self.attempt)

    @property
    def is_exhausted(self) -> bool:
        """Whether the job has no attempts left, and was claimed only to record its failure."""
        return self.attempt > MAX_ATTEMPTS


def claim_job(
    session: Session, service: ServiceName, running: Collection[Job], include_long: bool
) -> Job | None:
    """Claim the next job of `service`, and mark its analysis as running."""
    row = JOB_QUEUE.claim_row(
        session,
        excluded_ids=[job.id for job in running],
        service=service,
        # Retries run one at a time, so a clip that crashes the process costs every other job at
        # most one attempt.
        include_retries=all(job.attempt == 1 for job in running),
        include_long=include_long,
    )
    if row is None:
        return None
    # A transaction that has locked the analysis may be waiting for this job's row. It is ending
    # or deleting the analysis, so the status update can be skipped.
    is_queued = build_skip_locked_filter(
        AnalysisRow.id, AnalysisRow.id == row.analysis_id, AnalysisRow.status == "queued"
    )
    session.execute(update(AnalysisRow).where(is_queued).values(status="running"))
    return Job(row.id, row.analysis_id, row.attempts, row.is_long, row.request)


def finish_job(
    session: Session, job: Job, result: Plan | SpanEvidence, audio_enabled: bool
) -> set[ServiceName]:
    """Store `result` unless the job is already done. Return the services that have new jobs."""
    # The lock serialises the last spans, so that exactly one of them enqueues the fusion job.
    analysis = AnalysisRow.find_by_id(session, job.analysis_id, lock=True)
    row = session.get(JobRow, job.id)
    if analysis is None or row is None or row.done:
        return set()
    row.done, row.result = True, wire.encode_message(result)

    new_jobs: list[tuple[ServiceName, Span | None]] = []
    if isinstance(result, Plan):
        new_jobs += [("video", span) for span in result.video]
        new_jobs += [("audio", span) for span in result.audio if audio_enabled]
    done_flags = session.scalars(select(JobRow.done).filter_by(analysis_id=analysis.id)).all()
    analysis.progress = round(sum(done_flags) / (len(done_flags) + len(new_jobs) + 1), 3)
    if not new_jobs and all(done_flags):
        new_jobs = [("fusion", None)]
    session.add_all(
        JobRow(
            analysis_id=analysis.id,
            service=service,
            # A short clip that is uploaded later runs before the late spans of a long recording.
            due_at=analysis.created_at + (span.start_s if span else 0),
            is_long=span is not None and span.end_s - span.start_s > _LONG_SPAN_S,
            request=wire.encode_message(span) if span else None,
        )
        for service, span in new_jobs
    )
    return {service for service, _ in new_jobs}


def load_job_results(
    session: Session, analysis_id: str
) -> tuple[Plan, dict[Medium, list[SpanEvidence]]]:
    """Return the plan of an analysis, and the evidence of its finished spans in time order."""
    plan = Plan()
    evidence: dict[Medium, list[SpanEvidence]] = {"video": [], "audio": []}
    query = select(JobRow).filter_by(analysis_id=analysis_id, done=True).order_by(JobRow.due_at)
    for row in session.scalars(query):
        if row.request is None:
            plan = wire.decode_message(Plan, row.result or b"")
        else:
            medium: Medium = "video" if row.service == "video" else "audio"
            evidence[medium].append(wire.decode_message(SpanEvidence, row.result or b""))
    return plan, evidence
