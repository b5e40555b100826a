"""Stores a recording chunk of an incident: first the blob, then the row that references it."""

import io

from upstander_core.db import incidents
from upstander_core.db.tables import IncidentRow
from upstander_core.runtime.backend import Backend
from upstander_core.schemas.incident import UNFINISHED_FOOTAGE
from upstander_core.storage.blobs.names import generate_incident_blob_name


def store_recording_chunk(
    backend: Backend, incident_id: str, data: bytes, started_at: float, recorded_until: float = 0.0
) -> None:
    """Store `data`, unless the incident is deleted or its footage is final.

    `recorded_until` is the time up to which the incident is recorded once this chunk is stored.
    """
    blob_name = generate_incident_blob_name(incident_id)
    backend.blobs.put_blob(blob_name, io.BytesIO(data))
    with backend.database.begin_write() as session:
        row = IncidentRow.find_by_id(session, incident_id, lock=True)
        if row and row.footage in UNFINISHED_FOOTAGE:
            incidents.add_recording_chunk(session, row, blob_name, started_at)
            row.recorded_until = max(row.recorded_until, recorded_until)
            return
    backend.blobs.delete_blob(blob_name)
