"""Incident clips, review, exports and retention."""

import hashlib
import io
import json
import subprocess
import time
import zipfile
from datetime import UTC, datetime

import av
import pytest

from tests.support.clips import (
    draw_timestamp,
    get_playable_duration,
    make_ball_scene,
    read_drawn_timestamp,
    synthesize_voice,
    write_clip,
)
from tests.support.gateway import assert_problem
from tests.support.site import (
    add_camera,
    create_finished_analysis,
    extract_clips,
    process_live_window,
)
from upstander import Client
from upstander_fusion.incidents.live import LiveFusionService
from upstander_ml.training.manifest import read_labelled_clips
from upstander_recordings.retention import delete_expired_footage, delete_expired_records

# One probability per 2 s window of an 80 s recording, with violence at 10-12 s, 16-18 s and
# 70-72 s. The first two windows form one incident.
TWO_FIGHT_PROBABILITIES = [0.999 if index in (5, 8, 35) else 0.01 for index in range(40)]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("recording") / "long.avi"
    return write_clip(path, draw_timestamp, 80, fps=5, codec="mpeg4").read_bytes()


@pytest.fixture
def incident_paths(api, backend, recording):
    """Return the API URLs of the recording's two incidents, in chronological order."""
    create_finished_analysis(backend, recording, TWO_FIGHT_PROBABILITIES, camera="100%_hall")
    extract_clips(backend)
    return [f"/v1/incidents/{incident['id']}" for incident in reversed(list_incidents(api))]


def list_incidents(api, **filters):
    return api.get("/v1/incidents", params=filters).json()["items"]


def count_blobs(backend):
    return len(list(backend.blobs.list_blobs()))


def test_upload_creates_incident_per_fight_with_5_s_margins(api, incident_paths):
    incidents = [api.get(path).json() for path in incident_paths]
    assert [incident["offset_s"] for incident in incidents] == [10, 70]
    assert [incident["footage"] for incident in incidents] == ["ready", "ready"]
    clip = api.get(f"{incident_paths[0]}/clip").content
    assert get_playable_duration(clip) == pytest.approx(5 + 8 + 5, abs=0.3)
    assert hashlib.sha256(clip).hexdigest() == incidents[0]["clip_sha256"]
    for content, time_s in ((clip, 5), (api.get(f"{incident_paths[0]}/snapshot").content, 11)):
        with av.open(io.BytesIO(content)) as container:
            frame = next(container.decode(video=0)).to_ndarray(format="rgb24")
        assert read_drawn_timestamp(frame) == pytest.approx(time_s % 4, abs=0.25)


def test_range_requests_are_served_and_logged_once_per_viewing(api, incident_paths):
    url = f"{incident_paths[0]}/clip"
    full_clip = api.get(url).content
    for byte_range, expected_bytes in (
        ("10-19", full_clip[10:20]),
        ("-5", full_clip[-5:]),
        ("7-99999999", full_clip[7:]),
    ):
        response = api.get(url, headers={"Range": f"bytes={byte_range}"})
        assert (response.status_code, response.content) == (206, expected_bytes)
    assert api.get(url, headers={"Range": "bytes=1-2", "If-Range": '"old"'}).content == full_clip
    assert_problem(api.get(url, headers={"Range": f"bytes={len(full_clip)}-"}), 416, "bad_range")
    api.get(url, headers={"Range": "bytes=0-"})
    api.get(f"{incident_paths[1]}/clip", headers={"Range": "bytes=1-"})
    assert [len(api.get(f"{path}/viewings").json()["items"]) for path in incident_paths] == [2, 1]


def test_review_is_searchable_and_exported(api, incident_paths, tmp_path):
    api.patch(incident_paths[0], json={"note": "=1+1\nReviewed"})
    review = {"decision": "confirmed", "note": "Both spoken to"}
    incident = api.patch(incident_paths[0], json=review).json()
    assert (incident["acknowledged_by"], len(incident["notes"])) == ("owner", 2)
    for filters, expected_count in (
        ({"decision": "none"}, 1),
        ({"search": "%_HALL"}, 2),
        ({"search": "1_0"}, 0),
        ({"until": "2001-01-01T00:00:00Z"}, 0),
    ):
        assert len(list_incidents(api, **filters)) == expected_count
    archive = api.get(f"{incident_paths[0]}/export").content
    zipfile.ZipFile(io.BytesIO(archive)).extractall(tmp_path / "out")
    checksum_output = subprocess.check_output(
        ["sha256sum", "--check", "SHA256SUMS"], cwd=tmp_path / "out"
    )
    assert checksum_output.count(b": OK") == 4
    assert incident["clip_sha256"] in (tmp_path / "out/SHA256SUMS").read_text()
    assert json.loads((tmp_path / "out/incident.json").read_text()) == incident
    assert json.loads((tmp_path / "out/viewings.json").read_text())[0]["what"] == "export"


def test_decisions_and_reported_fight_export_as_training_data(
    api, backend, incident_paths, tmp_path
):
    missed_fight = write_clip(
        tmp_path / "missed.mp4", draw_timestamp, 12, audio=synthesize_voice(4)
    ).read_bytes()
    fields = {"start_s": 7, "end_s": 9, "note": "Behind the bins"}
    reported = api.post("/v1/incidents", files={"file": missed_fight}, data=fields).json()
    assert (reported["decision"], reported["silent"]) == ("confirmed", True)
    api.patch(incident_paths[0], json={"decision": "dismissed"})
    extract_clips(backend)
    with Client(str(api.base_url), "key") as client:
        assert client.export_decisions(tmp_path / "export") == 2
        with pytest.raises(FileExistsError):
            client.export_decisions(tmp_path / "export")
    nonviolent_clip, violent_clip = read_labelled_clips([tmp_path / "export"])
    assert (nonviolent_clip.violent, nonviolent_clip.start_s) == (False, 0)
    assert (violent_clip.violent, violent_clip.start_s, violent_clip.end_s) == (True, 5, 7)
    assert get_playable_duration(violent_clip.path.read_bytes()) == pytest.approx(10, abs=0.2)


def test_undecodable_report_gives_footage_gone_with_reason(api, backend):
    path = api.post("/v1/incidents", files={"file": b"<html>"}).headers["Location"]
    assert_problem(api.get(f"{path}/clip?wait=0"), 409, "footage_pending")
    extract_clips(backend)
    assert_problem(response := api.get(f"{path}/clip"), 410, "footage_gone")
    assert "web page" in response.json()["detail"]


def test_opening_window_is_the_clip_without_recording_chunks(api, backend, tmp_path, monkeypatch):
    window = write_clip(tmp_path / "window.nut", make_ball_scene(), fps=8).read_bytes()
    process_live_window(backend, add_camera(backend), 0.9, age_s=30, clip=window)
    LiveFusionService(backend).close_expired_incidents()
    future_time = time.time() + 11
    monkeypatch.setattr(time, "time", lambda: future_time)
    extract_clips(backend)
    clip = api.get(f"/v1/incidents/{list_incidents(api)[0]['id']}/clip").content
    assert get_playable_duration(clip) > 1.5


def test_retention_deletes_footage_unless_held(api, open_backend, incident_paths):
    api.patch(incident_paths[0], json={"held": True})
    delete_expired_footage(open_backend())
    backend = open_backend(retention_hours=0, analysis_retention_days=1e-9)
    assert count_blobs(backend) == 5
    delete_expired_footage(backend)
    assert [api.get(f"{path}/clip").status_code for path in incident_paths] == [200, 410]
    delete_expired_records(backend)
    assert count_blobs(backend) == 2
    assert [incident["held"] for incident in list_incidents(api)] == [True]
    assert len(api.get(f"{incident_paths[0]}/viewings").json()["items"]) == 1
    assert_problem(api.delete(incident_paths[0]), 409, "held")
    api.patch(incident_paths[0], json={"held": False})
    assert (api.delete(incident_paths[0]).status_code, count_blobs(backend)) == (204, 0)


def test_upload_deletion_deletes_incident_footage_unless_held(api, backend, incident_paths):
    analysis_id = api.patch(incident_paths[0], json={"held": True}).json()["analysis_id"]
    api.delete(f"/v1/analyses/{analysis_id}")
    assert [api.get(path).json()["footage"] for path in incident_paths] == ["ready", "deleted"]
    assert count_blobs(backend) == 2


@pytest.mark.parametrize("year", [1, 9999])
def test_implausible_recorded_at_does_not_hide_incident(api, backend, year):
    create_finished_analysis(backend, b"", [0.9], recorded_at=datetime(year, 1, 1, tzinfo=UTC))
    one_minute_ago = datetime.fromtimestamp(time.time() - 60, UTC)
    assert len(list_incidents(api, since=one_minute_ago.isoformat())) == 1
