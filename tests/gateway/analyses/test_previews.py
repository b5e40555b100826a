"""H.264 previews of uploads."""

import io

import av
import pytest

from tests.support.clips import (
    draw_timestamp,
    get_playable_duration,
    read_drawn_timestamp,
    write_clip,
)
from tests.support.gateway import assert_problem
from tests.support.site import create_finished_analysis, drain_service, list_rows
from upstander_core.db.tables import PreviewRow
from upstander_core.queue import previews
from upstander_recordings.preview_service import PreviewService
from upstander_recordings.retention import delete_expired_previews


@pytest.fixture
def analysis(backend, tmp_path):
    recording = write_clip(tmp_path / "long.avi", draw_timestamp, 40, fps=5, codec="mpeg4")
    return create_finished_analysis(backend, recording.read_bytes(), [0.01] * 20)


def fetch_preview(api, backend, analysis, start_s=0):
    """Request a preview, run the preview service, and return the response with the result."""
    url = f"/v1/analyses/{analysis.id}/preview?start_s={start_s}&wait=0"
    assert_problem(api.get(url), 409, "footage_pending")
    drain_service(PreviewService(backend))
    return api.get(url)


def test_preview_starts_at_start_s_and_is_logged(api, backend, analysis):
    for start_s, expected_duration_s in ((0, 30), (33, 7)):
        clip = fetch_preview(api, backend, analysis, start_s).content
        assert get_playable_duration(clip) == pytest.approx(expected_duration_s, abs=0.3)
        with av.open(io.BytesIO(clip)) as container:
            frame = next(container.decode(video=0)).to_ndarray(format="rgb24")
        assert read_drawn_timestamp(frame) == pytest.approx(start_s % 4, abs=0.25)
    viewings = api.get("/v1/viewings").json()["items"]
    assert [viewing["subject_id"] for viewing in viewings] == [analysis.id] * 2
    assert_problem(api.get(f"/v1/analyses/{analysis.id}/preview?start_s=40"), 404, "not_found")


def test_preview_is_unavailable_after_upload_deletion(api, backend, analysis):
    assert fetch_preview(api, backend, analysis).is_success
    backend.blobs.delete_blob(analysis.id)
    assert_problem(api.get(f"/v1/analyses/{analysis.id}/preview"), 410, "footage_gone")
    api.delete(f"/v1/analyses/{analysis.id}")
    assert list_rows(backend, PreviewRow) == []


def test_expired_preview_is_deleted(api, backend, analysis, monkeypatch):
    fetch_preview(api, backend, analysis)
    delete_expired_previews(backend)
    assert len(list_rows(backend, PreviewRow)) == 1
    monkeypatch.setattr(previews, "PREVIEW_TTL_S", 0)
    delete_expired_previews(backend)
    assert list_rows(backend, PreviewRow) == []


def test_failed_preview_reports_its_reason(api, backend):
    response = fetch_preview(api, backend, create_finished_analysis(backend, b"<html>", [0.01]))
    assert_problem(response, 410, "footage_gone")
    assert "web page" in response.json()["detail"]
