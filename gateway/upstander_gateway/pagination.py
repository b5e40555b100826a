"""Cursor pagination for the list routes, newest row first."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Depends, Query
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from upstander_core.db.tables import PaginatedRow
from upstander_core.schemas.api import Page

_Row = TypeVar("_Row", bound=PaginatedRow)
_Item = TypeVar("_Item")


@dataclass
class Paginator:
    """The pagination query parameters. `cursor` is the `number` of the previous page's last row."""

    limit: Annotated[int, Query(ge=1, le=200)] = 50
    cursor: Annotated[str | None, Query(pattern=r"^[0-9]{1,18}$")] = None

    def read_page(
        self,
        session: Session,
        table: type[_Row],
        load_item: Callable[[_Row], _Item],
        *filters: ColumnElement[bool],
    ) -> Page[_Item]:
        """Return one page of the rows that match `filters`, each converted by `load_item`."""
        newest_first = table.number.desc()
        # The subquery selects only row numbers, so that the database can use an index-only scan.
        number_query = select(table.number).where(*filters).order_by(newest_first)
        if self.cursor:
            number_query = number_query.where(table.number < int(self.cursor))
        page_filter = table.number.in_(number_query.limit(self.limit + 1).correlate(None))
        rows = session.scalars(select(table).where(page_filter).order_by(newest_first)).all()
        page_rows = rows[: self.limit]
        next_cursor = str(page_rows[-1].number) if len(rows) > self.limit else None
        return Page(items=list(map(load_item, page_rows)), next=next_cursor)


PaginatorDep = Annotated[Paginator, Depends()]
