import threading

import pytest

from tests.support.clips import draw_timestamp, write_clip
from tests.support.site import create_finished_analysis, drain_service, list_rows
from tests.support.waiting import wait_until
from upstander_core.db.tables import IncidentRow, PreviewRow
from upstander_core.queue import backlog, previews
from upstander_core.queue.previews import PreviewRequest
from upstander_core.runtime.worker import Worker
from upstander_recordings import retention
from upstander_recordings.clip_service import ClipService
from upstander_recordings.preview_service import PreviewService
from upstander_recordings.service import start_recordings_service


@pytest.fixture
def enqueue_tasks(tmp_path):
    """Return a function that enqueues one incident clip and one preview."""
    upload = write_clip(tmp_path / "upload.mp4", draw_timestamp, 4, fps=5).read_bytes()

    def enqueue_tasks(backend):
        analysis = create_finished_analysis(backend, upload, [0.9, 0.9])
        with backend.database.begin_write() as session:
            previews.request_preview(session, PreviewRequest(analysis.id, 0))

    return enqueue_tasks


def is_clip_ready(backend):
    return list_rows(backend, IncidentRow)[0].footage == "ready"


def is_preview_ready(backend):
    (row,) = list_rows(backend, PreviewRow)
    with backend.database.begin_read() as session:
        return bool(previews.find_preview(session, PreviewRequest(row.analysis_id, 0)).clip)


def get_recordings_stats(backend):
    with backend.database.begin_read() as session:
        return backlog.get_queue_stats(session)["recordings"]


@pytest.mark.parametrize("empty_stores", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("blocked_service", "is_blocked_task_ready", "is_other_task_ready"),
    [
        (ClipService, is_clip_ready, is_preview_ready),
        (PreviewService, is_preview_ready, is_clip_ready),
    ],
)
def test_blocked_tasks_do_not_delay_other_task_types(
    backend, enqueue_tasks, monkeypatch, blocked_service, is_blocked_task_ready, is_other_task_ready
):
    unblocked, retention_calls = threading.Event(), []

    def run_blocked_retention(backend):
        retention_calls.append(backend)
        # Blocking permanently also keeps the periodic daemon thread out of later tests.
        threading.Event().wait()

    monkeypatch.setattr(blocked_service, "run_task", lambda self, task: unblocked.wait())
    monkeypatch.setattr(retention, "delete_expired_footage", run_blocked_retention)
    monkeypatch.setattr(retention, "delete_expired_previews", run_blocked_retention)
    enqueue_tasks(backend)
    worker = Worker("recordings", start_recordings_service(backend), backend)
    try:
        worker.fill_slots()
        wait_until(lambda: len(retention_calls) == 2 and is_other_task_ready(backend))
        assert not is_blocked_task_ready(backend)
    finally:
        worker.stop_claiming()
        unblocked.set()


def test_backlog_counts_pending_clips_and_previews(backend, enqueue_tasks):
    enqueue_tasks(backend)
    stats = get_recordings_stats(backend)
    assert stats.depth == 2
    assert 0 < stats.age_s < 60
    drain_service(ClipService(backend))
    assert get_recordings_stats(backend).depth == 1
    drain_service(PreviewService(backend))
    assert get_recordings_stats(backend) == backlog.QueueStats()
