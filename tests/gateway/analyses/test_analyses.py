"""Uploading, listing and deleting analyses."""

from datetime import UTC, datetime

import pytest

from tests.support.gateway import assert_problem, upload_clip
from upstander import ApiError, Client


def test_upload_is_stored_and_deleted_with_its_analysis(api, backend):
    response = upload_clip(
        api, query="?wait=0.1", camera="<b>hall", recorded_at="2027-01-04T10:30:00+01:00"
    )
    assert (response.status_code, response.json()["status"]) == (202, "queued")
    location = response.headers["location"]
    assert api.get(location).json() == response.json()
    with backend.blobs.get_blob(response.json()["id"]).open("rb") as stored_file:
        assert stored_file.read() == b"clip"
    assert api.delete(location).status_code == 204
    assert list(backend.blobs.list_blobs()) == []
    assert_problem(api.get(location), 404, "not_found")


def test_idempotency_key_matches_only_identical_uploads(api, backend):
    idempotency_header = {"Idempotency-Key": "once"}
    analysis_id = upload_clip(api, headers=idempotency_header).json()["id"]
    assert upload_clip(api, headers=idempotency_header).json()["id"] == analysis_id
    assert_problem(upload_clip(api, b"other", idempotency_header), 422, "idempotency_key_reused")
    assert_problem(
        upload_clip(api, headers=idempotency_header, camera="gym"), 422, "idempotency_key_reused"
    )
    assert len(list(backend.blobs.list_blobs())) == 1


def test_size_limit_is_exact_and_oversized_upload_is_not_stored(api, backend):
    def generate_chunks():
        yield b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
        yield from [bytes(50_000)] * 5

    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    assert_problem(
        api.post("/v1/analyses", content=generate_chunks(), headers=headers), 413, "too_large"
    )
    assert_problem(upload_clip(api, bytes(100_001)), 413, "too_large")
    assert list(backend.blobs.list_blobs()) == []
    assert upload_clip(api, bytes(100_000)).status_code == 202


@pytest.mark.parametrize(
    "invalid_field",
    [
        {"recorded_at": "2027-01-04T10:30:00"},
        {"recorded_at": "20270104"},
        {"camera": "a\0"},
        {"reference": "x" * 201},
        {"query": "?wait=nan"},
    ],
)
def test_validation_error_names_the_field(api, invalid_field):
    response = upload_clip(api, **invalid_field)
    assert_problem(response, 422, "invalid_request")
    assert next(iter(invalid_field)) in response.json()["detail"]


def test_multiple_files_are_rejected(api):
    response = api.post("/v1/analyses", files=[("file", b"fight"), ("file", b"nonviolent")])
    assert_problem(response, 422, "invalid_request")


def test_client_errors_are_problem_documents(api):
    assert_problem(api.post("/v1/analyses", data={"camera": "hall"}), 422, "invalid_request")
    assert_problem(api.get("/v1/analyses?cursor=x"), 422, "invalid_request")
    assert_problem(api.get("/v1/analyses?since=2027"), 422, "invalid_request")
    assert_problem(response := api.put("/v1/analyses"), 405, "method_not_allowed")
    assert response.headers["allow"] == "GET, HEAD, POST"
    assert_problem(api.get("/v2"), 404, "not_found")


def test_client_paginates_and_filters(api, tmp_path):
    (clip := tmp_path / "clip.mp4").write_bytes(b"clip")
    with Client(str(api.base_url), "key") as client:
        recent_ids = [client.submit(clip, camera="hall").id for _ in range(53)]
        old_analysis = client.submit(
            clip, reference="a&b", recorded_at=datetime(2020, 1, 1, tzinfo=UTC)
        )

        def list_ids(**filters):
            return [analysis.id for analysis in client.analyses(**filters)]

        cutoff = datetime(2021, 1, 1, tzinfo=UTC)
        assert list_ids(camera="hall") == list_ids(since=cutoff) == recent_ids[::-1]
        assert list_ids(reference="a&b") == list_ids(until=cutoff) == [old_analysis.id]
        assert list_ids(status="done") == list_ids(violent=False) == []
        with pytest.raises(TimeoutError):
            client.wait(old_analysis.id, timeout_s=0.1)
        with pytest.raises(ApiError, match="404 not_found"):
            client.get("../webhooks")
