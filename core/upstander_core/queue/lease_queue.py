"""A work queue over one SQL table, in which a claimed row is leased for a limited time.

A worker claims a row, renews the lease while it works, and then finishes or releases it. If the
worker dies, the lease expires and another worker claims the row. Every operation runs in the
caller's write transaction.
"""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from sqlalchemy import (
    ColumnElement,
    Double,
    Select,
    SQLColumnExpression,
    Text,
    bindparam,
    false,
    select,
    true,
    tuple_,
    update,
)
from sqlalchemy.orm import InstrumentedAttribute, Session

from upstander_core.db.locks import build_skip_locked_filter
from upstander_core.db.tables import Base

# Bind parameters that the filters of a queue may use. `claim_row` supplies their values.
NOW = bindparam("now", type_=Double)
OWNER = bindparam("owner", type_=Text)

_Row = TypeVar("_Row", bound=Base)
# The value type is Any because mypy treats a field of this type as a descriptor.
_Column = InstrumentedAttribute[Any]


@dataclass(frozen=True, slots=True)
class Lease:
    """A claim on a row. `token` is the attempt number or the owner that the claim stored."""

    row_id: str
    token: int | str


@dataclass(frozen=True, kw_only=True, eq=False)
class LeaseQueue(Generic[_Row]):
    """The declaration of a queue, and the operations on its leases.

    A lease is owned for as long as its row still contains its token, even after it has expired.
    A queue that has no `id_column`, or no column for the token, supports only `claim_row`.

    Attributes:
        lease_column: The time at which the lease expires, in seconds since the Unix epoch.
        duration_s: The length of a lease after a claim or a renewal.
        order_by: The order in which rows are claimed and locked.
        claim_filter: The rows that may be claimed once their lease has expired.
        preemption_filter: The rows that may be claimed even while they are leased.
        attempt_column: A counter that each claim increments. Its value is the token.
        owner_column: The alternative to `attempt_column`. Each claim stores its `owner` here.
        ownership_filter: A further condition that a row must meet for its lease to be owned.
        get_release_values: Returns the column values that a release also stores.
    """

    table: type[_Row]
    lease_column: _Column
    duration_s: float
    order_by: Sequence[SQLColumnExpression[Any]]
    claim_filter: ColumnElement[bool] = true()  # noqa: RUF009 (an immutable SQL constant)
    preemption_filter: ColumnElement[bool] = false()  # noqa: RUF009
    id_column: _Column | None = None
    attempt_column: _Column | None = None
    owner_column: _Column | None = None
    ownership_filter: ColumnElement[bool] = true()  # noqa: RUF009
    get_release_values: Callable[[], dict[str, object]] = dict

    def claim_row(
        self,
        session: Session,
        *,
        owner: str | None = None,
        excluded_ids: Sequence[str] = (),
        **filter_parameters: object,
    ) -> _Row | None:
        """Lease the first claimable row that no other transaction has locked.

        Pass the rows of running tasks as `excluded_ids`: after a database outage a worker's own
        leases have expired too. `filter_parameters` are the bind parameters of `claim_filter`.
        """
        now = time.time()
        parameters = {"now": now, "owner": owner, "excluded_ids": excluded_ids}
        row = session.scalar(self._claim_query, parameters | filter_parameters)
        if row is None:
            return None
        setattr(row, self.lease_column.key, now + self.duration_s)
        if self.attempt_column is not None:
            setattr(row, self.attempt_column.key, getattr(row, self.attempt_column.key) + 1)
        if self.owner_column is not None:
            setattr(row, self.owner_column.key, owner)
        return row

    def renew_leases(self, session: Session, leases: Collection[Lease]) -> None:
        """Extend the `leases` that are still owned, skipping locked rows."""
        expires_at = time.time() + self.duration_s
        self._update_rows(session, self._build_unlocked_filter(leases), expires_at, {})

    def release_leases(self, session: Session, leases: Collection[Lease]) -> None:
        """Make the rows of the `leases` that are still owned claimable, skipping locked rows."""
        values = self.get_release_values()
        self._update_rows(session, self._build_unlocked_filter(leases), 0.0, values)

    def finish_lease(self, session: Session, lease: Lease, **values: object) -> None:
        """End `lease` and store the column `values`, if it is still owned. Wait for a row lock."""
        self._update_rows(session, self._build_owned_filter([lease]), 0.0, values)

    def lock_owned_rows(self, session: Session, leases: Collection[Lease]) -> Sequence[_Row]:
        """Lock and return the rows of the `leases` that are still owned. Wait for row locks."""
        query = select(self.table).where(self._build_owned_filter(leases))
        return session.scalars(query.order_by(*self.order_by).with_for_update()).all()

    @cached_property
    def _claim_query(self) -> Select[_Row]:
        """Built once: claims usually find no row, and building costs more than executing."""
        is_claimable = self.claim_filter & (self.lease_column <= NOW)
        query = select(self.table).where(is_claimable | self.preemption_filter)
        if self.id_column is not None:
            query = query.where(self.id_column.not_in(bindparam("excluded_ids", expanding=True)))
        return query.order_by(*self.order_by).limit(1).with_for_update(skip_locked=True)

    @property
    def _lease_columns(self) -> tuple[_Column, _Column]:
        token_column = self.owner_column if self.attempt_column is None else self.attempt_column
        if self.id_column is None or token_column is None:
            raise TypeError(
                f"The queue of {self.table.__name__} cannot check ownership: it needs id_column"
                " and either attempt_column or owner_column."
            )
        return self.id_column, token_column

    def _build_owned_filter(self, leases: Collection[Lease]) -> ColumnElement[bool]:
        pairs = [(lease.row_id, lease.token) for lease in leases]
        return tuple_(*self._lease_columns).in_(pairs) & self.ownership_filter

    def _build_unlocked_filter(self, leases: Collection[Lease]) -> ColumnElement[bool]:
        """Skip locked rows, since waiting for several rows can deadlock with a cascading delete."""
        id_column, _ = self._lease_columns
        return build_skip_locked_filter(id_column, self._build_owned_filter(leases))

    def _update_rows(
        self,
        session: Session,
        condition: ColumnElement[bool],
        expires_at: float,
        values: dict[str, object],
    ) -> None:
        """Update the matching rows. An entry for the lease column in `values` takes precedence."""
        all_values = {self.lease_column.key: expires_at, **values}
        session.execute(update(self.table).where(condition).values(all_values))
