"""The queue of deliveries in the outbox, and their retry schedule."""

import time
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from sqlalchemy import bindparam, delete, func, update
from sqlalchemy.orm import Session

from upstander_alerts.outcome import RECEIVER_DOWN_OUTCOMES, Outcome
from upstander_alerts.webhook import Endpoint
from upstander_core.db.locks import build_skip_locked_filter
from upstander_core.db.tables import DeliveryRow, WebhookRow
from upstander_core.queue.lease_queue import Lease, LeaseQueue
from upstander_core.schemas.api import DeliveryStatus

# The first delays are short because a fight ends within a minute. The total exceeds one day.
RETRY_DELAYS_S = (1, 2, 4, 8, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14400, 28800, 43200)
# A receiver that hangs occupies only this many slots, and so delays no other receiver.
_MAX_SLOTS_PER_RECEIVER = 2
_RECEIVER = func.coalesce(DeliveryRow.webhook_id, DeliveryRow.recipient)

# `next_attempt_at` is both the lease and the retry time: if the process dies during an attempt,
# the delivery becomes due again.
DELIVERY_QUEUE = LeaseQueue(
    table=DeliveryRow,
    id_column=DeliveryRow.id,
    lease_column=DeliveryRow.next_attempt_at,
    duration_s=10.0,
    attempt_column=DeliveryRow.attempts,
    claim_filter=_RECEIVER.not_in(bindparam("busy_receivers", expanding=True)),
    order_by=[DeliveryRow.next_attempt_at],
    # Once the outcome is stored, a late renewal must not overwrite the retry time.
    ownership_filter=DeliveryRow.last_outcome.is_(None),
    get_release_values=lambda: {"next_attempt_at": time.time()},
)


@dataclass(frozen=True, slots=True)
class DeliveryAttempt:
    """A claimed delivery. `receiver` is a webhook id, or a recipient if `endpoint` is None."""

    delivery_id: str
    receiver: str
    analysis_id: str | None
    number: int
    endpoint: Endpoint | None
    body: str = field(repr=False)

    @property
    def lease(self) -> Lease:
        return Lease(self.delivery_id, self.number)


def claim_delivery(
    session: Session, running: Collection[DeliveryAttempt]
) -> DeliveryAttempt | None:
    slot_counts = Counter(attempt.receiver for attempt in running)
    row = DELIVERY_QUEUE.claim_row(
        session,
        excluded_ids=[attempt.delivery_id for attempt in running],
        busy_receivers=[
            receiver for receiver, count in slot_counts.items() if count >= _MAX_SLOTS_PER_RECEIVER
        ],
    )
    if row is None:
        return None
    row.last_outcome = None
    webhook = WebhookRow.find_by_id(session, row.webhook_id) if row.webhook_id else None
    endpoint = Endpoint(webhook.url, webhook.secret) if webhook else None
    receiver = row.webhook_id or row.recipient or ""
    return DeliveryAttempt(row.id, receiver, row.analysis_id, row.attempts, endpoint, row.body)


def record_outcome(session: Session, attempt: DeliveryAttempt, outcome: Outcome) -> DeliveryStatus:
    """Store `outcome`, schedule a retry if one remains, and return the status of the delivery."""
    status: DeliveryStatus
    if outcome.delivered:
        status, retry_at = "delivered", None
    elif attempt.number > len(RETRY_DELAYS_S):
        status, retry_at = "failed", None
    else:
        status, retry_at = "pending", time.time() + RETRY_DELAYS_S[attempt.number - 1]
    DELIVERY_QUEUE.finish_lease(
        session,
        attempt.lease,
        status=status,
        next_attempt_at=retry_at,
        last_outcome=outcome.description,
    )
    if outcome.delivered:
        _reschedule_failed_deliveries(session, attempt.receiver)
    return status


def delete_finished_deliveries(session: Session, created_before: float) -> None:
    is_expired = build_skip_locked_filter(
        DeliveryRow.number, DeliveryRow.created_at < created_before, DeliveryRow.status != "pending"
    )
    session.execute(delete(DeliveryRow).where(is_expired))


def _reschedule_failed_deliveries(session: Session, receiver: str) -> None:
    """Retry now what failed while `receiver` was down, since the next retry may be hours away."""
    now = time.time()
    failed_during_outage = build_skip_locked_filter(
        DeliveryRow.number,
        DeliveryRow.next_attempt_at > now,
        _RECEIVER.in_([receiver]),
        DeliveryRow.last_outcome.in_(RECEIVER_DOWN_OUTCOMES),
    )
    session.execute(update(DeliveryRow).where(failed_during_outage).values(next_attempt_at=now))
