import time
from collections import Counter

from tests.support.site import make_evidence
from upstander_core.queue import windows


def test_overload_drops_the_oldest_windows_and_serves_cameras_equally(backend):
    claim_counts, dropped_count = Counter(), 0
    for started_at in range(40):
        with backend.database.begin_write() as session:
            for camera_id in "abcde":
                dropped_count += windows.enqueue_window(
                    session, camera_id, started_at, b"clip", has_audio=False
                )
            for _ in range(2):
                window = windows.claim_window(session, "video")
                assert started_at - window.started_at < windows.MAX_QUEUED_WINDOWS
                claim_counts[window.camera_id] += 1
                windows.delete_window(session, window)
            queued_count = windows.count_queued_windows(session)
    assert len(claim_counts) == 5
    assert max(claim_counts.values()) - min(claim_counts.values()) <= 1
    assert claim_counts.total() + dropped_count + queued_count == 200


def enqueue_window_for_audio(session):
    windows.enqueue_window(session, "a", time.time(), b"clip", has_audio=True)
    window = windows.claim_window(session, "video")
    windows.advance_window_stage(session, window, "video", make_evidence(0.9))


def advance_clock(monkeypatch, duration_s):
    now = time.time() + duration_s
    monkeypatch.setattr(time, "time", lambda: now)


def test_fusion_claims_after_the_audio_timeout_and_old_windows_expire(backend, monkeypatch):
    with backend.database.begin_write() as session:
        enqueue_window_for_audio(session)
        assert windows.claim_window(session, "fusion") is None
        assert windows.delete_expired_windows(session) == 0
        advance_clock(monkeypatch, 25)
        window = windows.claim_window(session, "fusion")
        assert window.video_evidence is not None
        assert window.audio_evidence is None
        assert windows.delete_expired_windows(session) == 1
        assert windows.count_queued_windows(session) == 0


def test_only_fusion_preempts_the_lease_of_the_audio_service(backend, monkeypatch):
    with backend.database.begin_write() as session:
        enqueue_window_for_audio(session)
        window = windows.claim_window(session, "audio")
        advance_clock(monkeypatch, 2)
        assert windows.claim_window(session, "video") is None
        assert windows.claim_window(session, "audio") is None
        assert windows.claim_window(session, "fusion") == window
        # The late audio result must not end fusion's lease.
        windows.advance_window_stage(session, window, "audio", make_evidence(0.9))
        assert windows.claim_window(session, "fusion") is None
