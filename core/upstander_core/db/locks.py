"""A SKIP LOCKED filter, which keeps background updates out of deadlocks on PostgreSQL."""

from typing import Any

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import InstrumentedAttribute


def build_skip_locked_filter(
    key_column: InstrumentedAttribute[Any], *conditions: ColumnElement[bool]
) -> ColumnElement[bool]:
    """Match the rows that meet `conditions` and that no other transaction has locked.

    An UPDATE or DELETE with this filter never waits for a row lock.
    """
    unlocked_keys = select(key_column).where(*conditions).with_for_update(skip_locked=True)
    return key_column.in_(unlocked_keys.correlate(None))
