"""A failure of a dependency during a job must not change the job's result."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest

from tests.support.clips import synthesize_voice, write_clip
from tests.support.tcp_proxy import TcpProxy
from tests.support.waiting import wait_until
from upstander import Analysis
from upstander_core.db import analyses
from upstander_core.media.clip import Clip
from upstander_core.media.plan import read_plan
from upstander_core.queue import jobs
from upstander_core.runtime.span_scoring import SpanScoringService
from upstander_ml.inference.audio_detectors import select_audio_detector
from upstander_ml.inference.scorer import Scorer

pytestmark = pytest.mark.parametrize("empty_stores", ["postgresql"], indirect=True)


@pytest.fixture
def s3_proxy(s3, monkeypatch):
    with TcpProxy(urlsplit(s3.environment["AWS_ENDPOINT_URL"]).port) as s3_proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{s3_proxy.server_address[1]}")
        yield s3_proxy


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """A clip of random frames, large enough to be fetched in several range requests."""
    rng = np.random.default_rng(0)
    path = tmp_path_factory.mktemp("clip") / "clip.mp4"
    write_clip(
        path,
        lambda _: rng.integers(0, 255, (480, 640, 3), np.uint8),
        4,
        audio=synthesize_voice(4),
    )
    assert path.stat().st_size > 3_000_000
    return path


@pytest.fixture
def run_audio_job(s3_proxy, backend, clip):
    """A function that runs the clip's audio job and returns the stored evidence."""
    scorer = Scorer("audio", select_audio_detector(backend.settings), backend.settings)
    service = SpanScoringService(backend, scorer)
    (plan,) = read_plan(Clip(clip, backend.settings.limits))

    def run_audio_job(after_claim=lambda: None):
        analysis = Analysis()
        with clip.open("rb") as file:
            backend.blobs.put_blob(analysis.id, file)
        with backend.database.begin_write() as session:
            analyses.add_analysis(session, analysis)
            plan_job = jobs.claim_job(session, "video", [], include_long=False)
            jobs.finish_job(session, plan_job, replace(plan, video=()), audio_enabled=True)
        job = service.claim_task([])
        after_claim()
        service.run_task(job)
        with backend.database.begin_read() as session:
            (evidence,) = jobs.load_job_results(session, analysis.id)[1]["audio"]
        assert (len(evidence.windows), evidence.failure, evidence.lost) == (2, None, ())
        return evidence

    yield run_audio_job
    scorer._decoders.close()


@pytest.mark.parametrize("byte_count", [0, 1_200_000, 2_600_000])
def test_blob_store_outage_during_read_is_retried(run_audio_job, s3_proxy, caplog, byte_count):
    expected = run_audio_job()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(
            run_audio_job, lambda: setattr(s3_proxy, "remaining_bytes", byte_count)
        )
        try:
            wait_until(lambda: "Waiting for the blob store" in caplog.text or future.done())
            assert not future.done(), future.result()
        finally:
            s3_proxy.remaining_bytes = float("inf")
        assert future.result(30) == expected


def test_database_crash_before_commit_is_retried(run_audio_job, postgres, caplog):
    expected = run_audio_job()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(run_audio_job, postgres.stop_process)
        try:
            wait_until(lambda: "Waiting for the database" in caplog.text or future.done())
        finally:
            postgres.start_process().wait_until_ready()
        assert future.result(30) == expected


def test_killed_decoder_is_replaced(run_audio_job, caplog):
    existing_children = set(psutil.Process().children())
    expected = run_audio_job()
    (decoder,) = set(psutil.Process().children()) - existing_children
    decoder.suspend()
    assert run_audio_job(threading.Timer(0.5, decoder.kill).start) == expected
    assert "The decoder crashed" in caplog.text
