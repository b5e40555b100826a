"""Convert optional query parameters to SQL filters."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, SQLColumnExpression


def build_equality_filters(expected_values: Mapping[Any, object]) -> list[ColumnElement[bool]]:
    """Return `column == value` for each entry of `expected_values` whose value is not None."""
    return [column == value for column, value in expected_values.items() if value is not None]


def build_range_filters(
    column: SQLColumnExpression[float], since: datetime | None, until: datetime | None
) -> list[ColumnElement[bool]]:
    """Return the filters for `since <= column < until`, omitting a bound that is None."""
    lower_bound = [column >= since.timestamp()] if since else []
    upper_bound = [column < until.timestamp()] if until else []
    return lower_bound + upper_bound
