"""The query parameters that filter a list of incidents."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import Depends, Query
from sqlalchemy import ColumnElement, func, or_

from upstander_core.db.tables import IncidentRow
from upstander_core.schemas.fields import PRINTABLE_PATTERN
from upstander_core.schemas.incident import Decision, IncidentSource, IncidentStatus
from upstander_gateway.dependencies import IsoDatetime
from upstander_gateway.query_filters import build_equality_filters, build_range_filters

_TextParameter = Annotated[str | None, Query(pattern=PRINTABLE_PATTERN, max_length=200)]


@dataclass
class IncidentQuery:
    camera: _TextParameter = None
    search: Annotated[
        _TextParameter, Query(description="A substring of the camera's name, location or group.")
    ] = None
    analysis_id: _TextParameter = None
    status: IncidentStatus | None = None
    source: IncidentSource | None = None
    decision: Decision | Literal["none"] | None = None
    since: IsoDatetime | None = None
    until: IsoDatetime | None = None

    def build_filters(self) -> list[ColumnElement[bool]]:
        expected_values = {
            IncidentRow.camera: self.camera,
            IncidentRow.analysis_id: self.analysis_id,
            IncidentRow.status: self.status,
            IncidentRow.source: self.source,
            func.coalesce(IncidentRow.decision, "none"): self.decision,
        }
        filters = [
            *build_equality_filters(expected_values),
            *build_range_filters(IncidentRow.started_at, self.since, self.until),
        ]
        if self.search:
            columns = (IncidentRow.camera, IncidentRow.location, IncidentRow.group)
            matches = (column.icontains(self.search, autoescape=True) for column in columns)
            filters.append(or_(*matches))
        return filters


IncidentQueryDep = Annotated[IncidentQuery, Depends()]
