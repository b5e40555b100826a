"""Look up the resource that a request names, or respond with 404."""

from typing import TypeVar

from sqlalchemy.orm import Session

from upstander_core.db.tables import PaginatedRow
from upstander_gateway.problems import ProblemError

_Resource = TypeVar("_Resource")
_Row = TypeVar("_Row", bound=PaginatedRow)


def build_not_found_error(resource_type: str, identifier: str) -> ProblemError:
    return ProblemError(404, "not_found", f"The {resource_type} {identifier!r} does not exist.")


def require_found(resource: _Resource | None, resource_type: str, identifier: str) -> _Resource:
    if resource is None:
        raise build_not_found_error(resource_type, identifier)
    return resource


def require_row(session: Session, table: type[_Row], row_id: str, lock: bool = False) -> _Row:
    """Return the row of `table` with the id `row_id`, locked for update if `lock` is true."""
    resource_type = table.__name__.removesuffix("Row").lower()
    return require_found(table.find_by_id(session, row_id, lock=lock), resource_type, row_id)
