"""Synchronises the `cameras` table with the cameras that are defined in the settings."""

from sqlalchemy import delete
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session
from tenacity import retry, retry_if_exception_type, stop_after_attempt

from upstander_core.db import cameras
from upstander_core.db.tables import CameraRow
from upstander_core.runtime.backend import Backend


# If another replica inserts the same camera concurrently, the second attempt finds its row.
@retry(retry=retry_if_exception_type(IntegrityError), stop=stop_after_attempt(2), reraise=True)
def sync_configured_cameras(backend: Backend) -> None:
    """Insert, update and delete the rows of the cameras in `backend.settings.cameras`.

    Rows are matched by name, so that a camera keeps its id, its snooze and its trial.
    """
    definitions = backend.settings.cameras

    def sync_rows(session: Session) -> None:
        is_removed = CameraRow.name.not_in([definition.name for definition in definitions])
        session.execute(delete(CameraRow).where(CameraRow.from_settings, is_removed))
        for definition in definitions:
            existing_row = cameras.find_camera_by_name(session, definition.name)
            row = existing_row or cameras.add_camera(session, definition)
            cameras.update_definition(session, row, definition)
            row.from_settings = True

    backend.database.run_transaction_with_retry(sync_rows)
