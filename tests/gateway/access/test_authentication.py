"""Authentication with bearer tokens and Basic passwords."""

import re
import socket

import pytest

from upstander import Settings
from upstander_core.security.api_key import load_api_key


@pytest.mark.parametrize("header", ["", "Bearer ke", b"Bearer k\xe9y"])
def test_only_probes_and_console_are_public(api, header):
    headers = {"Authorization": header}
    paths = ("/healthz", "/readyz", "/incidents/x", "/docs", "/openapi.json", "/v1/incidents", "/x")
    public_paths = [path for path in paths if api.get(path, headers=headers).status_code != 401]
    assert public_paths == ["/healthz", "/readyz", "/incidents/x"]


def test_basic_auth_is_accepted_only_for_docs(api):
    assert api.get("/docs", auth=("", "key")).status_code == 200
    assert api.get("/docs", auth=("", "wrong")).status_code == 401
    assert api.get("/v1/analyses", auth=("", "key")).status_code == 401


def test_docs_page_pins_external_resources_by_hash(api):
    external_tags = re.findall('<[^>]*"https:[^>]*>', api.get("/docs").text)
    assert [('integrity="sha384-' in tag) for tag in external_tags] == [True, True]


@pytest.mark.parametrize(
    ("key", "size_bytes", "status"), [("wrong", 9000, 401), ("key", 10**12, 413)]
)
def test_request_is_rejected_before_its_body_is_sent(api, key, size_bytes, status):
    with socket.create_connection(("127.0.0.1", api.base_url.port), timeout=5) as connection:
        connection.sendall(
            f"POST /v1/analyses HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\nContent-Type:"
            f" multipart/form-data; boundary=b\r\nContent-Length: {size_bytes}\r\n\r\n".encode()
        )
        assert connection.recv(100).startswith(f"HTTP/1.1 {status}".encode())


def test_generated_api_key_is_persistent_and_private(tmp_path):
    settings = Settings(data_dir=tmp_path)
    assert load_api_key(settings) == load_api_key(settings)
    assert len(load_api_key(settings)) > 30
    assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o600]
