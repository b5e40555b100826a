"""The route that reports a fight that the detector missed.

A reviewer has already confirmed the fight, so the recording is not scored and no alert is sent.
"""

import time
import uuid
from typing import Annotated

from fastapi import Form, Response
from pydantic import Field

from upstander_core.db import incidents
from upstander_core.db.tables import IncidentRow
from upstander_core.schemas.incident import MAX_CLIP_DURATION_S, Incident
from upstander_core.storage.blobs.names import generate_incident_blob_name
from upstander_gateway.access.caller import CallerDep
from upstander_gateway.dependencies import BackendDep, Omitted
from upstander_gateway.incidents.review import NoteText, Review
from upstander_gateway.problems import ProblemError
from upstander_gateway.upload_form import DatetimeField, FileField, LabelField

_OffsetSeconds = Annotated[float, Field(ge=0, le=86400)]


def report_missed_fight(
    *,
    backend: BackendDep,
    caller: CallerDep,
    response: Response,
    file: FileField,
    camera: LabelField = None,
    recorded_at: DatetimeField = None,
    start_s: Annotated[
        _OffsetSeconds, Form(description="The fight's start, in seconds from the file's start.")
    ] = 0,
    end_s: Annotated[_OffsetSeconds | Omitted, Form()] = None,
    note: Annotated[NoteText | Omitted, Form()] = None,
) -> Incident:
    """Create a confirmed incident. If `file` cannot be decoded, its `footage` becomes `lost`."""
    duration_s = MAX_CLIP_DURATION_S if end_s is None else end_s - start_s
    if duration_s <= 0:
        detail = f"body.end_s: must be after start_s={start_s:g}, got {end_s:g}"
        raise ProblemError(422, "invalid_request", detail)
    started_at = incidents.compute_start_time(recorded_at, start_s, time.time())
    row = IncidentRow(
        id=uuid.uuid4().hex,
        source="reported",
        silent=True,
        camera=camera,
        offset_s=start_s,
        started_at=started_at,
        ended_at=started_at + duration_s,
        peak_at=started_at + min(1.0, duration_s / 2),
    )
    blob_name = generate_incident_blob_name(row.id)
    backend.blobs.put_blob(blob_name, file.file)
    with backend.database.begin_write() as session:
        incidents.record_file_incident(session, backend.settings, row, blob_name)
        Review(decision="confirmed", note=note).update_incident(session, row, caller.name)
    backend.broker.wake_service("recordings")
    response.headers["Location"] = f"/v1/incidents/{row.id}"
    return incidents.load_incident(row, backend.settings)
