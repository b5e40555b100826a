"""Role-based authorisation and named API keys."""

import re

import httpx
import pytest

from tests.support.gateway import assert_problem, upload_clip
from tests.support.site import list_rows
from upstander_core.db.tables import KeyRow

ROLES = ("anonymous", "uploader", "reviewer", "admin")
# A new route fails the test until it is listed here. "x" stands for a path parameter.
ROUTES_BY_MIN_ROLE = {
    "anonymous": ["GET /healthz", "GET /readyz", "POST /v1/session"],
    "uploader": [
        "GET DELETE /v1/session",
        "GET POST /v1/analyses",
        "GET DELETE /v1/analyses/x",
        "GET /v1/analyses/x/clip",
        "GET /v1/analyses/x/preview",
    ],
    "reviewer": [
        "GET /metrics",
        "GET /v1/coverage",
        "GET /v1/cameras",
        "GET /v1/cameras/x",
        "GET /v1/cameras/x/trial",
        "POST /v1/cameras/x/snooze",
        "GET POST /v1/incidents",
        "GET PATCH /v1/incidents/x",
        "GET /v1/incidents/x/clip",
        "GET /v1/incidents/x/snapshot",
        "GET /v1/incidents/x/export",
        "GET /v1/incidents/x/viewings",
    ],
    "admin": [
        "POST /v1/cameras",
        "PATCH DELETE /v1/cameras/x",
        "GET /v1/cameras/x/snapshot",
        "DELETE /v1/incidents/x",
        "GET /v1/decisions/export",
        "GET /v1/viewings",
        "GET POST /v1/keys",
        "DELETE /v1/keys/x",
        "GET /v1/channels",
        "POST /v1/channels/x/test",
        "GET /v1/channels/x/deliveries",
        "GET POST /v1/webhooks",
        "GET DELETE /v1/webhooks/x",
        "POST /v1/webhooks/x/test",
        "GET /v1/webhooks/x/deliveries",
        "POST /v1/webhooks/x/deliveries/x/redeliver",
    ],
}
MIN_ROLES = {
    (method, line.split()[-1]): role
    for role, lines in ROUTES_BY_MIN_ROLE.items()
    for line in lines
    for method in line.split()[:-1]
}


@pytest.fixture
def create_client(api):
    """Return a function that creates a key with a role, and an HTTP client that sends it."""
    clients = []

    def create_client_with_key(role, name=None):
        new_key = api.post("/v1/keys", json={"name": name or role, "role": role}).json()
        headers = {"Authorization": f"Bearer {new_key['key']}"}
        clients.append(client := httpx.Client(base_url=api.base_url, headers=headers))
        client.key, client.key_id = new_key["key"], new_key["id"]
        return client

    yield create_client_with_key
    for client in clients:
        client.close()


def test_every_route_enforces_its_min_role(api, create_client):
    paths = api.get("/openapi.json").json()["paths"]
    routes = {
        (method.upper(), re.sub("{.*?}", "x", path)) for path in paths for method in paths[path]
    }
    assert routes == set(MIN_ROLES)
    revoked_client = create_client("admin", "revoked")
    revoked_client.delete(f"/v1/keys/{revoked_client.key_id}")
    clients = dict(zip(ROLES, [revoked_client, *map(create_client, ROLES[1:])], strict=True))
    mismatches = []
    for (method, path), min_role in MIN_ROLES.items():
        for role, client in clients.items():
            status = client.request(method, path).status_code
            if ROLES.index(role) >= ROLES.index(min_role):
                is_expected = status not in (401, 403, 500)
            else:
                is_expected = status == (401 if role == "anonymous" else 403)
            if not is_expected:
                mismatches.append((method, path, role, status))
    assert mismatches == []


def test_uploader_accesses_only_its_own_analyses(api, create_client):
    uploader = create_client("uploader")
    other_uploader = create_client("uploader", "other")
    reviewer = create_client("reviewer")
    idempotency_header = {"Idempotency-Key": "1"}
    own_id, other_id, _ = (
        upload_clip(client, headers=idempotency_header).json()["id"]
        for client in (uploader, other_uploader, api)
    )
    assert upload_clip(uploader, headers=idempotency_header).json()["id"] == own_id != other_id
    assert [item["id"] for item in uploader.get("/v1/analyses").json()["items"]] == [own_id]
    for method, suffix in (
        ("GET", "?wait=30"),
        ("GET", "/clip"),
        ("GET", "/preview"),
        ("DELETE", ""),
    ):
        response = uploader.request(method, f"/v1/analyses/{other_id}{suffix}")
        assert_problem(response, 404, "not_found")
    assert_problem(reviewer.delete(f"/v1/analyses/{other_id}"), 403, "forbidden")
    assert reviewer.get(f"/v1/analyses/{other_id}/clip").content == b"clip"
    assert uploader.delete(f"/v1/analyses/{own_id}").status_code == 204
    (viewing,) = api.get("/v1/viewings").json()["items"]
    assert (viewing["viewer"], viewing["subject_id"]) == ("reviewer", other_id)


def test_key_is_stored_hashed_and_its_name_is_not_reusable(api, backend, create_client):
    client = create_client("reviewer")
    assert client.key not in str(vars(list_rows(backend, KeyRow)[0])) + api.get("/v1/keys").text
    api.delete(f"/v1/keys/{client.key_id}")
    for name in ("reviewer", "owner"):
        response = api.post("/v1/keys", json={"name": name, "role": "admin"})
        assert_problem(response, 409, "name_taken")
