"""Routes that manage webhooks, list their deliveries and send deliveries again."""

import time
from datetime import UTC, datetime

from fastapi import APIRouter
from sqlalchemy import select

from upstander_core.db import outbox
from upstander_core.db.tables import DeliveryRow, WebhookRow
from upstander_core.schemas.api import CreatedWebhook, Delivery, Page, Webhook, WebhookTestEvent
from upstander_gateway.dependencies import BackendDep, PathId
from upstander_gateway.lookup import require_found, require_row
from upstander_gateway.pagination import PaginatorDep
from upstander_gateway.problems import declare_error_responses
from upstander_gateway.webhooks.registration import NewWebhook, register_webhook

router = APIRouter(prefix="/webhooks", tags=["webhooks"])


@router.post("", status_code=201, responses=declare_error_responses(400, 413))
def create_webhook(backend: BackendDep, new_webhook: NewWebhook) -> CreatedWebhook:
    row = register_webhook(backend, new_webhook)
    return CreatedWebhook.model_validate(row, from_attributes=True)


@router.get("")
def list_webhooks(backend: BackendDep, paginator: PaginatorDep) -> Page[Webhook]:
    with backend.database.begin_read() as session:
        return paginator.read_page(session, WebhookRow, _load_webhook)


@router.get("/{webhook_id}", responses=declare_error_responses(404))
def get_webhook(backend: BackendDep, webhook_id: PathId) -> Webhook:
    with backend.database.begin_read() as session:
        return _load_webhook(require_row(session, WebhookRow, webhook_id))


@router.delete("/{webhook_id}", status_code=204, responses=declare_error_responses(404))
def delete_webhook(backend: BackendDep, webhook_id: PathId) -> None:
    """Delete the webhook, its pending deliveries and its delivery log."""
    with backend.database.begin_write() as session:
        session.delete(require_row(session, WebhookRow, webhook_id, lock=True))


@router.post("/{webhook_id}/test", status_code=202, responses=declare_error_responses(404))
def send_test_event(backend: BackendDep, webhook_id: PathId) -> Delivery:
    event = WebhookTestEvent(timestamp=datetime.now(UTC), data={"webhook_id": webhook_id})
    with backend.database.begin_write() as session:
        webhook_row = require_row(session, WebhookRow, webhook_id, lock=True)
        delivery_row = outbox.enqueue_delivery(session, webhook_row, event)
    backend.broker.wake_service("alerts")
    return outbox.load_delivery(delivery_row)


@router.get("/{webhook_id}/deliveries", responses=declare_error_responses(404))
def list_deliveries(
    backend: BackendDep, webhook_id: PathId, paginator: PaginatorDep
) -> Page[Delivery]:
    with backend.database.begin_read() as session:
        webhook_filter = DeliveryRow.webhook_id == require_row(session, WebhookRow, webhook_id).id
        return paginator.read_page(session, DeliveryRow, outbox.load_delivery, webhook_filter)


@router.post(
    "/{webhook_id}/deliveries/{delivery_id}/redeliver",
    status_code=202,
    responses=declare_error_responses(404),
)
def redeliver(backend: BackendDep, webhook_id: PathId, delivery_id: PathId) -> Delivery:
    """Send the delivery again now, with the same id, and restart its retry schedule."""
    with backend.database.begin_write() as session:
        query = select(DeliveryRow).filter_by(id=delivery_id, webhook_id=webhook_id)
        row = require_found(session.scalar(query.with_for_update()), "delivery", delivery_id)
        row.status, row.attempts, row.next_attempt_at = "pending", 0, time.time()
    backend.broker.wake_service("alerts")
    return outbox.load_delivery(row)


def _load_webhook(row: WebhookRow) -> Webhook:
    return Webhook.model_validate(row, from_attributes=True)
