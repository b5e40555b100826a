"""Stores the coverage status: whether the cameras' windows are being classified."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from upstander_core.db.tables import CoverageRow
from upstander_core.schemas.api import Coverage


def get_coverage(session: Session) -> Coverage:
    return Coverage.model_validate(session.scalars(select(CoverageRow)).one(), from_attributes=True)


def update_coverage(session: Session, coverage: Coverage) -> bool:
    """Store `coverage`, and return whether the status changed."""
    row = session.scalars(select(CoverageRow).with_for_update()).one()
    has_changed = row.status != coverage.status
    row.status, row.message = coverage.status, coverage.message
    return has_changed
