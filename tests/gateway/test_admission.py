"""Admission control when the queue or the disk is full."""

import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import suppress

import pytest

from tests.support.gateway import assert_problem, run_gateway, upload_clip
from upstander import ApiError, Client
from upstander_gateway import admission

sqlite_only = pytest.mark.parametrize("empty_stores", ["sqlite"], indirect=True)


def test_full_queue_rejects_new_uploads_but_accepts_retries(open_backend):
    backend = open_backend(max_queued=2)
    idempotency_header = {"Idempotency-Key": "once"}
    with run_gateway(backend) as api:
        first = upload_clip(api, headers=idempotency_header)
        upload_clip(api)
        for headers in (None, {"Idempotency-Key": "new"}):
            rejected = upload_clip(api, bytes(20_000_000), headers)
            assert_problem(rejected, 429, "queue_full")
            assert int(rejected.headers["retry-after"]) > 0
        assert upload_clip(api, headers=idempotency_header).json()["id"] == first.json()["id"]
        assert len(list(backend.blobs.list_blobs())) == 2
        assert 'upstander_refusals_total{code="queue_full"} 0' not in api.get("/metrics").text
        api.delete(first.headers["location"])
        assert upload_clip(api).status_code == 202


@sqlite_only
def test_full_queue_rejects_before_body_is_sent(open_backend):
    with run_gateway(open_backend(max_queued=1)) as api:
        upload_clip(api)
        with socket.create_connection(("127.0.0.1", api.base_url.port), timeout=5) as connection:
            connection.sendall(
                b"POST /v1/analyses HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer key\r\n"
                b"Content-Type: multipart/form-data; boundary=b\r\nContent-Length: 9000\r\n\r\n"
            )
            assert connection.recv(100).startswith(b"HTTP/1.1 429")


@sqlite_only
def test_client_retries_until_queue_has_capacity(open_backend, tmp_path, monkeypatch):
    monkeypatch.setattr(admission, "_RETRY_AFTER_S", 1)
    (clip := tmp_path / "clip.mp4").write_bytes(b"clip")
    with run_gateway(open_backend(max_queued=1)) as api, Client(str(api.base_url), "key") as client:
        first = client.submit(clip)
        with pytest.raises(ApiError, match="429 queue_full"):
            client.submit(clip, timeout_s=0)
        threading.Timer(0.3, client.delete, [first.id]).start()
        second = client.submit(clip, timeout_s=10)
        assert [analysis.id for analysis in client.analyses()] == [second.id]


@pytest.fixture
def small_disk(tmp_path):
    """Mount a real 8 MB file system as the data directory."""
    (directory := tmp_path / "data").mkdir()
    mount_command = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", directory]
    if not shutil.which("mount") or subprocess.run(mount_command, capture_output=True).returncode:
        pytest.skip("The current user cannot mount a tmpfs.")
    yield directory
    subprocess.run(["umount", "--lazy", directory], check=True)


def upload_chunked(api, size_bytes):
    """Upload without Content-Length, so that only a failed write reveals the lack of space."""
    part_header = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    parts = iter([part_header, bytes(size_bytes), b"\r\n--b--\r\n"])
    return api.post("/v1/analyses", content=parts, headers=headers)


@sqlite_only
@pytest.mark.parametrize("spool_on_small_disk", [True, False])
def test_upload_larger_than_free_space_is_rejected_and_removed(
    small_disk, open_backend, monkeypatch, spool_on_small_disk
):
    if spool_on_small_disk:
        monkeypatch.setattr(tempfile, "tempdir", str(small_disk))
    backend = open_backend(min_free_bytes=2_000_000)
    with run_gateway(backend) as api:
        for rejected in (upload_clip(api, bytes(7_000_000)), upload_chunked(api, 9_000_000)):
            assert_problem(rejected, 507, "disk_full")
        assert shutil.disk_usage(small_disk).free > 7_500_000
        assert upload_clip(api, bytes(1_500_000)).status_code == 202
        assert len(api.get("/v1/analyses").json()["items"]) == 1


@sqlite_only
def test_full_disk_rejects_writes_but_serves_reads(small_disk, open_backend):
    with run_gateway(open_backend(min_free_bytes=0, webhook_allow="127.0.0.1")) as api:
        location = upload_clip(api).headers["location"]
        with suppress(OSError):
            (small_disk / "filler").write_bytes(bytes(9_000_000))
        assert_problem(upload_clip(api), 507, "disk_full")
        assert_problem(
            api.post("/v1/webhooks", json={"url": "http://127.0.0.1/"}), 507, "disk_full"
        )
        assert api.get(location).status_code == 200
        (small_disk / "filler").unlink()
        assert upload_clip(api).status_code == 202
