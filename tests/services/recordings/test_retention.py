import io
import os
import time
from datetime import UTC, datetime, timedelta

import pytest

from upstander import Analysis
from upstander_core.db import analyses
from upstander_core.db.tables import AnalysisRow
from upstander_recordings.retention import delete_expired_footage, delete_expired_records


@pytest.mark.parametrize("empty_stores", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("status", "age_hours", "retention_hours", "is_retained"),
    [
        ("done", 71, 72, True),
        ("done", 73, 72, False),
        ("failed", 73, 72, False),
        ("queued", 73, 72, True),
        ("done", 0.01, 0, False),
        (None, 73, 72, False),
        (None, 0.01, 0, True),
    ],
)
def test_expired_upload_is_deleted(open_backend, status, age_hours, retention_hours, is_retained):
    backend = open_backend(retention_hours=retention_hours)
    analysis = Analysis(status=status or "queued")
    backend.blobs.put_blob(analysis.id, io.BytesIO(b"clip"))
    clip_path = backend.settings.data_dir / "blobs" / "clips" / analysis.id
    unrelated_path = clip_path.with_name("notes.txt")
    unrelated_path.touch()
    for path in (clip_path, unrelated_path):
        os.utime(path, (0, time.time() - age_hours * 3600))
    if status:
        with backend.database.begin_write() as session:
            analyses.add_analysis(session, analysis)
    delete_expired_footage(backend)
    assert (clip_path.exists(), unrelated_path.exists()) == (is_retained, True)
    with backend.database.begin_read() as session:
        assert bool(AnalysisRow.find_by_id(session, analysis.id)) == bool(status)


def store_analysis(backend, **fields):
    analysis = Analysis(**fields)
    backend.blobs.put_blob(analysis.id, io.BytesIO(b"clip"))
    with backend.database.begin_write() as session:
        analyses.add_analysis(session, analysis)
    return analysis.id


def test_upload_of_a_running_analysis_is_retained(open_backend):
    backend = open_backend(retention_hours=0)
    store_analysis(backend, status="done")
    running_id = store_analysis(backend, status="running")
    delete_expired_footage(backend)
    assert [name for name, _ in backend.blobs.list_blobs()] == [running_id]


def test_expired_ended_analyses_are_deleted_with_their_uploads(open_backend):
    backend = open_backend(analysis_retention_days=2)
    old_time, recent_time = (datetime.now(UTC) - timedelta(days=days) for days in (3, 1))
    expired_id = store_analysis(backend, status="done", created_at=old_time)
    retained_ids = {
        store_analysis(backend, created_at=old_time),
        store_analysis(backend, status="done", created_at=recent_time),
    }
    delete_expired_records(backend)
    with backend.database.begin_read() as session:
        assert {
            name for name in (expired_id, *retained_ids) if AnalysisRow.find_by_id(session, name)
        } == retained_ids
    assert {name for name, _ in backend.blobs.list_blobs()} == retained_ids
