import threading
import time
from types import SimpleNamespace
from unittest.mock import Mock

from upstander_core.runtime import worker
from upstander_core.schemas.messages import Wake
from upstander_core.storage import outages


def test_task_is_not_stuck_during_an_outage(backend, monkeypatch):
    monkeypatch.setattr(worker, "_STUCK_TIMEOUT_S", 0.2)
    monkeypatch.setattr(outages, "_RETRY_INTERVAL_S", 0)
    task_finished = threading.Event()
    service = SimpleNamespace(
        slots=1,
        claim_task=lambda running: None if task_finished.is_set() else Wake("a"),
        run_task=lambda task: task_finished.wait(10),
    )
    video_worker = worker.Worker("video", service, backend)
    video_worker.fill_slots()
    time.sleep(0.3)
    assert video_worker.is_stuck()
    failing_once = Mock(side_effect=[OSError("unreachable"), None])
    backend.outages.run_with_retry(failing_once, "blob store", is_outage=lambda error: True)
    assert not video_worker.is_stuck()
    task_finished.set()
