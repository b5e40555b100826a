import pytest

from tests.support.site import drain_service, list_rows
from upstander import Analysis
from upstander_core.db import analyses
from upstander_core.db.tables import AnalysisRow
from upstander_core.queue import jobs
from upstander_core.schemas.messages import Failure, Plan
from upstander_fusion.service import FusionService


@pytest.fixture
def analysis(backend):
    """An analysis whose plan failed, so that only its fusion job remains."""
    analysis = Analysis()
    with backend.database.begin_write() as session:
        analyses.add_analysis(session, analysis)
        job = jobs.claim_job(session, "video", [], True)
        jobs.finish_job(session, job, Plan(failure=Failure("not_media", "Not media.")), True)
    return analysis


def test_result_is_built_from_stored_jobs(backend, analysis):
    drain_service(FusionService(backend))
    (row,) = list_rows(backend, AnalysisRow)
    stored = analyses.load_analysis(row, windows=False)
    assert (stored.id, stored.status, stored.error.code) == (analysis.id, "failed", "not_media")


@pytest.mark.parametrize("empty_stores", ["postgresql"], indirect=True)
def test_result_stored_during_unlocked_read_is_kept(backend, analysis, monkeypatch):
    """The other result deletes the jobs. On SQLite, a read transaction does not observe that."""
    load_job_results = jobs.load_job_results

    def load_after_concurrent_result(session, analysis_id):
        with backend.database.begin_write() as other_session:
            result = analysis.model_copy(update={"status": "done", "violent": True})
            analyses.store_analysis_result(other_session, result)
        return load_job_results(session, analysis_id)

    monkeypatch.setattr(jobs, "load_job_results", load_after_concurrent_result)
    drain_service(FusionService(backend))
    (row,) = list_rows(backend, AnalysisRow)
    assert (row.status, row.violent) == ("done", True)
