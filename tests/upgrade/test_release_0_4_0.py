"""Runs `upstander serve` on an installation that release 0.4.0 wrote (see write_fixture.py)."""

import hashlib
import json
import socket
import sqlite3
import tarfile
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import httpx
import numpy as np
import pytest
from standardwebhooks import Webhook

from tests.support.receiver import Receiver
from tests.support.stack import Stack
from tests.support.waiting import wait_until
from upstander import Settings
from upstander_ml.inference.detector import load_head
from upstander_ml.inference.xclip import XClipDetector

FIXTURE_DIRECTORY = Path(__file__).with_name("release-0.4.0")
EXPECTED = json.loads((FIXTURE_DIRECTORY / "expected.json").read_text(encoding="utf-8"))
ANALYSIS_PATHS = {name: f"/v1/analyses/{id_}" for name, id_ in EXPECTED["analysis_ids"].items()}
DELIVERIES_PATH = f"/v1/webhooks/{EXPECTED['webhook']['id']}/deliveries"
CENTURY_HOURS = 100 * 365 * 24
# The int8 network's output depends on the CPU's instruction set.
PROBABILITY_TOLERANCE = 0.03


def relocate_installation(database_path, receiver_port, camera_port):
    """Point the webhook and the camera at this test's sockets, and undo the fixture's ageing.

    Deliveries and sign-ins expire after 30 days, and no setting extends that.
    """
    age_s = time.time() - datetime.fromisoformat(EXPECTED["webhook"]["created_at"]).timestamp()
    with closing(sqlite3.connect(database_path)) as connection, connection:
        connection.execute("UPDATE deliveries SET created_at = created_at + ?", [age_s])
        connection.execute("UPDATE sign_ins SET expires_at = expires_at + ?", [age_s])
        connection.execute(
            "UPDATE webhooks SET url = replace(url, ?, ?)",
            [f":{EXPECTED['receiver_port']}/", f":{receiver_port}/"],
        )
        connection.execute(
            "UPDATE cameras SET definition = replace(definition, ?, ?)",
            [f":{EXPECTED['camera_port']}/", f":{camera_port}/"],
        )


def select_fields(actual, expected):
    """Return `actual` without the fields that `expected` lacks, which later releases may add."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {name: select_fields(actual[name], value) for name, value in expected.items()}
    if isinstance(actual, list) and isinstance(expected, list):
        return [select_fields(*pair) for pair in zip(actual, expected, strict=True)]
    return actual


def omit_fields(document, *names):
    return {name: value for name, value in document.items() if name not in names}


def get_json(api, path):
    return api.get(path).raise_for_status().json()


def list_probabilities(analysis):
    """List the overall probability, then each video window's own and fused probability."""
    windows = analysis["evidence"]["video"]["windows"]
    names = ("probability", "fused_probability")
    return [analysis["probability"], *(window[name] for window in windows for name in names)]


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def camera_port():
    """A port that is bound but not listening, so that the camera's connections are refused."""
    with socket.socket() as camera_socket:
        camera_socket.bind(("127.0.0.1", 0))
        yield camera_socket.getsockname()[1]


@pytest.fixture(scope="module")
def installation_directory(tmp_path_factory, receiver, camera_port):
    directory = tmp_path_factory.mktemp("installation")
    with tarfile.open(FIXTURE_DIRECTORY / "installation.tar.xz") as archive:
        archive.extractall(directory, filter="data")
    relocate_installation(directory / "data" / "upstander.db", receiver.port, camera_port)
    return directory


@pytest.fixture(scope="module")
def stack(installation_directory):
    with Stack(
        installation_directory,
        UPSTANDER_HEADS_DIR=str(installation_directory / "heads"),
        UPSTANDER_PUBLIC_URL=EXPECTED["public_url"],
        UPSTANDER_RETENTION_HOURS=str(CENTURY_HOURS),
    ) as stack:
        yield stack


@pytest.fixture(scope="module")
def api(stack):
    headers = {"Authorization": f"Bearer {EXPECTED['api_key']}"}
    with httpx.Client(base_url=stack.url, headers=headers, timeout=330) as client:
        yield client


@pytest.fixture(scope="module")
def responses(api):
    """The responses, fetched before any test's download adds to the viewing log."""
    return {path: get_json(api, path) for path in EXPECTED["responses"]}


def test_analyses_incident_viewings_and_keys_are_unchanged(responses):
    expected = omit_fields(EXPECTED["responses"], "/v1/webhooks")
    assert select_fields(responses, expected) == expected


@pytest.mark.usefixtures("responses")
def test_clip_snapshot_and_upload_are_unchanged(api):
    digests = {
        path: hashlib.sha256(api.get(path).raise_for_status().content).hexdigest()
        for path in EXPECTED["file_digests"]
    }
    assert digests == EXPECTED["file_digests"]


def test_camera_is_unchanged_and_monitored(api, camera_port):
    path = f"/v1/cameras/{EXPECTED['camera']['id']}"
    expected = omit_fields(EXPECTED["camera"], "status", "fault", "armed")
    expected["url"] = expected["url"].replace(f":{EXPECTED['camera_port']}/", f":{camera_port}/")
    assert select_fields(get_json(api, path), expected) == expected
    # The fault is "unwatched" until a cameras service has claimed the camera.
    wait_until(lambda: (get_json(api, path)["fault"] or {}).get("code") == "unreachable")


@pytest.mark.parametrize("role", ["uploader", "reviewer", "admin"])
def test_named_key_keeps_its_role(api, role):
    headers = {"Authorization": f"Bearer {EXPECTED['keys'][role]}"}
    session = api.get("/v1/session", headers=headers).json()
    assert (session["name"], session["role"]) == (f"{role} key", role)


def test_revoked_key_stays_revoked(api):
    headers = {"Authorization": f"Bearer {EXPECTED['revoked_key']}"}
    assert api.get("/v1/session", headers=headers).status_code == 401


def test_console_sign_in_stays_valid(stack):
    response = httpx.get(f"{stack.url}/v1/session", cookies=EXPECTED["reviewer_cookies"])
    assert response.json()["name"] == "reviewer key"


def test_webhook_keeps_its_deliveries_and_secret(api, responses, receiver):
    (expected_webhook,) = EXPECTED["responses"]["/v1/webhooks"]["items"]
    expected_webhooks = [expected_webhook | {"url": receiver.url}]
    assert select_fields(responses["/v1/webhooks"]["items"], expected_webhooks) == expected_webhooks

    # The unfinished analyses add deliveries, which are listed before the stored ones.
    expected_deliveries = [omit_fields(item, "created_at") for item in EXPECTED["deliveries"]]
    deliveries = get_json(api, DELIVERIES_PATH)["items"][-len(expected_deliveries) :]
    assert select_fields(deliveries, expected_deliveries) == expected_deliveries

    delivery_id, expected_body = next(iter(EXPECTED["webhook_bodies"].items()))
    api.post(f"{DELIVERIES_PATH}/{delivery_id}/redeliver").raise_for_status()
    ((body, headers),) = wait_until(
        lambda: [item for item in receiver.requests if item[1]["webhook-id"] == delivery_id]
    )
    assert body.decode() == expected_body
    Webhook(EXPECTED["webhook"]["secret"]).verify(body, headers)


@pytest.mark.parametrize(("name", "reference"), [("queued", "violent"), ("running", "long")])
def test_unfinished_analysis_gets_the_result_of_the_old_release(api, name, reference):
    """Release 0.4.0 analysed the same file with the same adapted head as `reference`."""
    analysis = get_json(api, f"{ANALYSIS_PATHS[name]}?wait=300")
    expected = EXPECTED["responses"][ANALYSIS_PATHS[reference]]
    for field in ("status", "violent", "scene", "duration_s", "warnings"):
        assert analysis[field] == expected[field]
    assert analysis["evidence"]["audio"]["status"] == expected["evidence"]["audio"]["status"]
    assert list_probabilities(analysis) == pytest.approx(
        list_probabilities(expected), abs=PROBABILITY_TOLERANCE
    )


@pytest.mark.usefixtures("stack")
def test_adapted_head_gives_the_same_logits(installation_directory):
    head = load_head(XClipDetector, Settings(heads_dir=installation_directory / "heads"))
    features = 0.02 * np.sin(np.arange(3 * len(head.weights))).reshape(3, -1)
    assert head.compute_logits(features).tolist() == pytest.approx(EXPECTED["head_logits"])
