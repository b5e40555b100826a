"""The request body with which a reviewer acknowledges, decides, holds or annotates an incident."""

import time
from typing import Annotated, Literal

from pydantic import Field, StrictBool
from sqlalchemy.orm import Session

from upstander_core.db import outbox
from upstander_core.db.tables import IncidentRow
from upstander_core.schemas.fields import ForbidExtraModel
from upstander_core.schemas.incident import Decision
from upstander_gateway.problems import ProblemError

_MAX_NOTES = 200

NoteText = Annotated[str, Field(min_length=1, max_length=4000, pattern=r"^[^\x00]*$")]


class Review(ForbidExtraModel):
    """A partial update. An omitted field keeps its current value."""

    acknowledged: Literal[True] | None = Field(None, description="Cancels a pending escalation.")
    decision: Decision | None = Field(
        None, description="A decision also acknowledges the incident. Null clears the decision."
    )
    held: StrictBool | None = None
    note: NoteText | None = Field(None, description="Appended to the incident's notes.")

    def update_incident(self, session: Session, row: IncidentRow, reviewer_name: str) -> None:
        now = time.time()
        if "decision" in self.model_fields_set:
            row.decision = self.decision
            row.decided_by = reviewer_name if self.decision else None
        if (self.acknowledged or self.decision) and row.acknowledged_at is None:
            row.acknowledged_at, row.acknowledged_by = now, reviewer_name
            outbox.cancel_escalation(session, row.id)
        if self.held is not None:
            row.held = self.held
        if self.note:
            if len(row.notes) >= _MAX_NOTES:
                detail = f"The incident has reached the limit of {_MAX_NOTES} notes."
                raise ProblemError(409, "too_many_notes", detail)
            new_note = {"text": self.note, "author": reviewer_name, "created_at": now}
            row.notes = [*row.notes, new_note]
