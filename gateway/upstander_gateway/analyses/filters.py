"""The query parameters that filter a list of analyses."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query
from sqlalchemy import ColumnElement, func

from upstander_core.db.tables import AnalysisRow
from upstander_core.schemas.analysis import Status
from upstander_core.schemas.fields import PRINTABLE_PATTERN
from upstander_gateway.dependencies import IsoDatetime
from upstander_gateway.query_filters import build_equality_filters, build_range_filters

_TIME_DESCRIPTION = "Compared with `recorded_at`, or with `created_at` if `recorded_at` is null."


@dataclass
class AnalysisQuery:
    camera: Annotated[str | None, Query(pattern=PRINTABLE_PATTERN)] = None
    reference: Annotated[str | None, Query(pattern=PRINTABLE_PATTERN)] = None
    status: Status | None = None
    violent: bool | None = None
    since: Annotated[IsoDatetime | None, Query(description=_TIME_DESCRIPTION)] = None
    until: Annotated[IsoDatetime | None, Query(description=_TIME_DESCRIPTION)] = None

    def build_filters(self) -> list[ColumnElement[bool]]:
        timestamp = func.coalesce(AnalysisRow.recorded_at, AnalysisRow.created_at)
        expected_values = {
            AnalysisRow.camera: self.camera,
            AnalysisRow.reference: self.reference,
            AnalysisRow.status: self.status,
            AnalysisRow.violent: self.violent,
        }
        return [
            *build_equality_filters(expected_values),
            *build_range_filters(timestamp, self.since, self.until),
        ]


AnalysisQueryDep = Annotated[AnalysisQuery, Depends()]
