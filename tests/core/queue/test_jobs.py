from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import update

from upstander import Analysis
from upstander_core.db import analyses
from upstander_core.db.tables import AnalysisRow, JobRow
from upstander_core.queue import jobs
from upstander_core.runtime.job_service import JobService
from upstander_core.schemas import wire
from upstander_core.schemas.messages import Plan, SeekPoint, Span, SpanEvidence


def make_spans(count):
    return tuple(
        Span(30 * index, 30 * index + 30, 0, SeekPoint(0, 0, 0, 0), 30 * count)
        for index in range(count)
    )


def add_analysis(backend, **fields):
    analysis = Analysis(**fields)
    with backend.database.begin_write() as session:
        analyses.add_analysis(session, analysis)
    return analysis.id


def claim_job(backend, service="video", running=()):
    return JobService(backend, service, slots=3).claim_task(running)


def finish_job(backend, job, result):
    with backend.database.begin_write() as session:
        return jobs.finish_job(session, job, result, audio_enabled=True)


def expire_leases(backend):
    with backend.database.begin_write() as session:
        session.execute(update(JobRow).values(leased_until=0))


def test_no_job_is_claimed_twice(backend):
    analysis_ids = [add_analysis(backend) for _ in range(30)]
    with ThreadPoolExecutor(8) as pool:
        claimed = [job for job in pool.map(lambda _: claim_job(backend), range(40)) if job]
    assert sorted(job.analysis_id for job in claimed) == sorted(analysis_ids)


def test_last_span_enqueues_one_fusion_job(backend):
    add_analysis(backend)
    plan = Plan(60, video=make_spans(2), audio=make_spans(1))
    assert finish_job(backend, claim_job(backend), plan) == {"video", "audio"}
    span_jobs = [claim_job(backend), claim_job(backend), claim_job(backend, "audio")]
    next_services = [
        finish_job(backend, job, SpanEvidence()) for job in [*span_jobs, span_jobs[-1]]
    ]
    assert next_services == [set(), set(), {"fusion"}, set()]
    assert claim_job(backend, "fusion")
    assert claim_job(backend, "fusion") is None


def test_short_clip_runs_before_late_spans_of_a_long_clip(backend):
    long_id = add_analysis(backend, created_at=datetime.now(UTC) - timedelta(seconds=5))
    finish_job(backend, claim_job(backend), Plan(300, video=make_spans(10)))
    short_id = add_analysis(backend)
    claimed_jobs = [claim_job(backend) for _ in range(3)]
    assert [job.analysis_id for job in claimed_jobs] == [long_id, short_id, long_id]
    assert wire.decode_message(Span, claimed_jobs[2].request).start_s == 30


def test_long_spans_leave_one_slot_free(backend):
    add_analysis(backend)
    finish_job(backend, claim_job(backend), Plan(300, video=make_spans(10)))
    running = [claim_job(backend), claim_job(backend)]
    assert claim_job(backend, running=running) is None
    short_id = add_analysis(backend)
    assert claim_job(backend, running=running).analysis_id == short_id


def test_renewed_job_is_not_reclaimed(backend):
    add_analysis(backend)
    job = claim_job(backend)
    expire_leases(backend)
    JobService(backend, "video", slots=1).renew_leases([job])
    assert claim_job(backend) is None


def test_job_is_exhausted_after_max_attempts(backend):
    add_analysis(backend)
    is_exhausted = []
    for _ in range(jobs.MAX_ATTEMPTS + 1):
        is_exhausted.append(claim_job(backend).is_exhausted)
        expire_leases(backend)
    assert is_exhausted == [False] * jobs.MAX_ATTEMPTS + [True]


def test_retries_do_not_run_concurrently(backend):
    add_analysis(backend), add_analysis(backend)
    claim_job(backend), claim_job(backend)
    expire_leases(backend)
    retry = claim_job(backend)
    new_id = add_analysis(backend)
    assert claim_job(backend, running=[retry]).analysis_id == new_id
    assert claim_job(backend, running=[retry]) is None


def test_worker_does_not_reclaim_its_running_job(backend):
    add_analysis(backend)
    job = claim_job(backend)
    expire_leases(backend)
    assert claim_job(backend, running=[job]) is None


def test_release_frees_the_job_and_refunds_the_attempt(backend):
    add_analysis(backend)
    job = claim_job(backend)
    JobService(backend, "video", slots=1).release_leases([job])
    assert claim_job(backend) == job


@pytest.mark.parametrize("empty_stores", ["postgresql"], indirect=True)
def test_claims_and_renewals_never_wait_for_a_deletion(backend):
    """A deletion locks the analysis and then its jobs, so waiting for it would deadlock."""
    analysis_id = add_analysis(backend)
    with ThreadPoolExecutor(1) as pool, backend.database.begin_write() as session:
        row = AnalysisRow.find_by_id(session, analysis_id, lock=True)
        job = pool.submit(claim_job, backend).result(timeout=5)
        session.delete(row)
        session.flush()
        pool.submit(JobService(backend, "video", slots=1).renew_leases, [job]).result(timeout=5)
    assert finish_job(backend, job, Plan()) == set()


def test_concurrent_last_spans_enqueue_one_fusion_job(backend):
    add_analysis(backend)
    finish_job(backend, claim_job(backend), Plan(240, video=make_spans(8)))
    span_jobs = [claim_job(backend) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        next_services = list(
            pool.map(lambda job: finish_job(backend, job, SpanEvidence()), span_jobs * 2)
        )
    assert [services for services in next_services if services] == [{"fusion"}]
