"""Adding, changing, snoozing and deleting cameras."""

from tests.support.gateway import assert_problem
from tests.support.site import list_rows
from upstander_cameras.configured import sync_configured_cameras
from upstander_core.db.tables import CameraRow

CAMERA_URL = "rtsp://admin:hunter2@127.0.0.1:9/live"


def test_responses_never_contain_camera_password(api, backend):
    responses = [api.post("/v1/cameras", json={"name": "Hall", "url": CAMERA_URL, "group": "east"})]
    camera = responses[0].json()
    assert (camera["sound"], camera["armed"], camera["status"]) == (False, True, "connecting")
    path = f"/v1/cameras/{camera['id']}"
    responses += [
        api.patch(path, json={"url": camera["url"], "sensitivity": "low"}),
        api.patch(path, json={"url": f"{CAMERA_URL}@"}),
        api.patch(path, json={"url": camera["url"].replace("live", "other")}),
        api.post("/v1/cameras", json={"name": "Hall", "url": CAMERA_URL}),
        api.post("/v1/cameras", json={"url": CAMERA_URL}),
        api.post("/v1/cameras", json={"name": "Gym", "url": "file:///hunter2.mp4"}),
        api.get("/v1/cameras"),
        api.get("/metrics"),
    ]
    statuses = [response.status_code for response in responses]
    assert statuses == [201, 200, 422, 422, 409, 422, 422, 200, 200]
    assert not [response for response in responses if "hunter2" in response.text]
    assert api.get(path).json() == camera | {"sensitivity": "low"}
    assert CAMERA_URL in list_rows(backend, CameraRow)[0].definition
    assert api.delete(path).status_code == 204
    assert_problem(api.get(path), 404, "not_found")


def test_rotation_is_validated_and_stored_only_if_set(api, backend):
    camera = api.post(
        "/v1/cameras", json={"name": "Hall", "url": CAMERA_URL, "rotation": 90}
    ).json()
    path = f"/v1/cameras/{camera['id']}"
    assert api.patch(path, json={"trial": True}).json()["rotation"] == 90
    for invalid_rotation in (45, False):
        assert api.patch(path, json={"rotation": invalid_rotation}).status_code == 422
    assert api.patch(path, json={"rotation": 0}).json()["rotation"] == 0
    assert "rotation" not in list_rows(backend, CameraRow)[0].definition


def test_snooze_expires(api):
    camera = api.post("/v1/cameras", json={"name": "Hall", "url": CAMERA_URL}).json()
    path = f"/v1/cameras/{camera['id']}"
    assert not api.post(f"{path}/snooze", json={"minutes": 5}).json()["armed"]
    api.post(f"{path}/snooze", json={"minutes": 1e-6})
    assert (api.get(path).json()["armed"], api.get(path).json()["snoozed_until"]) == (True, None)


def test_configured_cameras_are_synced_and_keep_their_ids(api, open_backend):
    def sync_cameras(*names):
        sync_configured_cameras(
            open_backend(cameras=[{"name": name, "url": CAMERA_URL} for name in names])
        )
        return {camera["name"]: camera["id"] for camera in api.get("/v1/cameras").json()["items"]}

    api.post("/v1/cameras", json={"name": "Added through API", "url": CAMERA_URL})
    ids_before, ids_after = sync_cameras("Hall", "Gym"), sync_cameras("Hall")
    assert ids_after == {name: ids_before[name] for name in ("Added through API", "Hall")}
    assert_problem(api.delete(f"/v1/cameras/{ids_after['Hall']}"), 409, "from_settings")
