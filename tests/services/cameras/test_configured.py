from unittest.mock import DEFAULT, Mock

import pytest
from sqlalchemy.exc import IntegrityError

from tests.support.site import UNREACHABLE_CAMERA_URL, add_camera, list_rows
from upstander_cameras.configured import sync_configured_cameras
from upstander_core.db import cameras
from upstander_core.db.tables import CameraRow


@pytest.fixture
def backend(open_backend):
    return open_backend(cameras=[{"name": "Hall", "url": UNREACHABLE_CAMERA_URL}])


def test_concurrent_insert_is_retried(backend, monkeypatch):
    camera_id = add_camera(backend, "Hall")
    # The first query misses the row, as if another replica had not committed it yet.
    find_camera = Mock(wraps=cameras.find_camera_by_name, side_effect=[None, DEFAULT])
    monkeypatch.setattr(cameras, "find_camera_by_name", find_camera)
    sync_configured_cameras(backend)
    (row,) = list_rows(backend, CameraRow)
    assert (row.id, row.from_settings) == (camera_id, True)


def test_second_conflict_is_raised(backend, monkeypatch):
    add_camera(backend, "Hall")
    monkeypatch.setattr(cameras, "find_camera_by_name", find_camera := Mock(return_value=None))
    with pytest.raises(IntegrityError):
        sync_configured_cameras(backend)
    assert find_camera.call_count == 2
