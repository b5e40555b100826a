"""Long polling with the `wait` parameter."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.gateway import assert_problem, run_gateway, upload_clip
from tests.support.waiting import wait_until
from upstander import Analysis
from upstander_core.db import analyses


def list_analysis_ids(api):
    return [item["id"] for item in api.get("/v1/analyses").json()["items"]]


def test_waiter_returns_when_its_analysis_ends_or_is_deleted(api, backend):
    ended_id, deleted_id, queued_id = (upload_clip(api).json()["id"] for _ in range(3))
    with ThreadPoolExecutor(4) as pool:
        futures = [
            pool.submit(api.get, f"/v1/analyses/{analysis_id}?wait=20")
            for analysis_id in (ended_id, ended_id, deleted_id)
        ]
        timeout_future = pool.submit(api.get, f"/v1/analyses/{queued_id}?wait=1.5")
        time.sleep(0.2)
        assert not any(future.done() for future in futures)
        with backend.database.begin_write() as session:
            analyses.store_analysis_result(session, Analysis(id=ended_id, status="done"))
        api.delete(f"/v1/analyses/{deleted_id}")
        assert [future.result(5).json()["status"] for future in futures] == ["done", "done", 404]
        assert timeout_future.result().elapsed.total_seconds() >= 1.5


def test_shutdown_answers_waiters_with_202_and_location(backend):
    stopping = threading.Event()
    with run_gateway(backend, stopping.is_set) as api, ThreadPoolExecutor(1) as pool:
        upload_future = pool.submit(upload_clip, api, query="?wait=25")
        (analysis_id,) = wait_until(lambda: list_analysis_ids(api))
        stopping.set()
        response = upload_future.result(5)
    assert response.status_code == 202
    assert response.headers["location"] == f"/v1/analyses/{analysis_id}"


@pytest.mark.parametrize("empty_stores", ["postgresql"], indirect=True)
def test_stored_upload_is_accepted_despite_later_database_outage(api, postgres):
    with ThreadPoolExecutor(1) as pool:
        upload_future = pool.submit(upload_clip, api, query="?wait=2")
        analysis_ids = wait_until(lambda: list_analysis_ids(api))
        postgres.stop_process()
        try:
            assert upload_future.result().status_code == 202
            assert_problem(rejected := upload_clip(api), 503, "unavailable")
            assert rejected.headers["retry-after"]
            assert "database" in api.get("/readyz").json()["detail"]
            assert 'upstander_part_up{part="database"} 0.0' in api.get("/metrics").text
        finally:
            postgres.start_process().wait_until_ready()
    assert list_analysis_ids(api) == analysis_ids
