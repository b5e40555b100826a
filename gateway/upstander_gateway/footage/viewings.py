"""The viewing log, an audit log of access to footage.

A route commits the log entry before it sends the first byte of footage.
"""

import time
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request
from pydantic import BaseModel
from sqlalchemy import select

from upstander_core.db.tables import ViewingRow
from upstander_core.schemas.api import Page
from upstander_core.schemas.fields import PRINTABLE_PATTERN
from upstander_gateway.access.caller import CallerDep
from upstander_gateway.dependencies import BackendDep, ClientAddressDep
from upstander_gateway.pagination import PaginatorDep
from upstander_gateway.query_filters import build_equality_filters

SubjectType = Literal["incident", "analysis", "camera"]
FootageType = Literal["clip", "snapshot", "export", "training export"]

# A player fetches one clip with many range requests. Those within this interval are logged once.
_DEDUPLICATION_INTERVAL_S = 60

router = APIRouter(prefix="/viewings", tags=["access"])


class Viewing(BaseModel):
    id: str
    subject: SubjectType
    subject_id: str
    what: FootageType
    viewer: str
    address: str | None
    created_at: datetime


def load_viewing(row: ViewingRow) -> Viewing:
    return Viewing.model_validate(row, from_attributes=True)


@dataclass
class ViewingLog:
    """Writes the log entries of one request."""

    backend: BackendDep
    caller: CallerDep
    client_address: ClientAddressDep
    request: Request

    def record_viewing(
        self, footage_type: FootageType, subject_type: SubjectType, *subject_ids: str
    ) -> None:
        """Commit one entry for each of `subject_ids`, unless it continues a logged viewing."""
        columns = {"what": footage_type, "viewer": self.caller.name, "address": self.client_address}
        if footage_type == "clip" and self._is_continued_viewing(subject_ids[0], columns):
            return
        with self.backend.database.begin_write() as session:
            session.add_all(
                ViewingRow(subject=subject_type, subject_id=subject_id, **columns)
                for subject_id in subject_ids
            )

    def _is_continued_viewing(self, subject_id: str, columns: dict[str, str]) -> bool:
        """Return whether the request is for a further range of a recently logged clip."""
        if self.request.headers.get("range", "bytes=0-") == "bytes=0-":
            return False
        query = (
            select(ViewingRow.number)
            .filter_by(subject_id=subject_id, **columns)
            .where(ViewingRow.created_at > time.time() - _DEDUPLICATION_INTERVAL_S)
            .limit(1)
        )
        with self.backend.database.begin_read() as session:
            return session.scalar(query) is not None


ViewingLogDep = Annotated[ViewingLog, Depends()]


@router.get("")
def list_viewings(
    backend: BackendDep,
    paginator: PaginatorDep,
    viewer: Annotated[str | None, Query(pattern=PRINTABLE_PATTERN)] = None,
    subject_id: Annotated[str | None, Query(pattern=PRINTABLE_PATTERN)] = None,
) -> Page[Viewing]:
    filters = build_equality_filters({ViewingRow.viewer: viewer, ViewingRow.subject_id: subject_id})
    with backend.database.begin_read() as session:
        return paginator.read_page(session, ViewingRow, load_viewing, *filters)
