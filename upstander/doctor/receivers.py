"""Checks the latest delivery to each webhook and notification channel."""

from collections.abc import Iterator

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from upstander.doctor.finding import Finding
from upstander_core.config.settings import Settings
from upstander_core.db.tables import DeliveryRow, WebhookRow


def check_receivers(session: Session, settings: Settings) -> Iterator[Finding]:
    """Check each receiver. Findings never include a URL, because a URL can contain a token."""
    webhook_ids = session.scalars(select(WebhookRow.id)).all()
    if not webhook_ids and not settings.channels:
        detail = "No webhook or channel is configured, so nobody receives alerts."
        yield Finding(check="webhooks", status="warning", detail=detail)
    for webhook_id in webhook_ids:
        receiver_filter = DeliveryRow.webhook_id == webhook_id
        yield _check_latest_delivery(session, "webhooks", webhook_id, receiver_filter)
    for channel in settings.channels:
        for url_number, recipient in enumerate(channel.recipients, 1):
            receiver_name = f"URL {url_number} of {channel.name}"
            receiver_filter = DeliveryRow.recipient == recipient
            yield _check_latest_delivery(session, "channels", receiver_name, receiver_filter)


def _check_latest_delivery(
    session: Session, check: str, receiver_name: str, receiver_filter: ColumnElement[bool]
) -> Finding:
    attempted = select(DeliveryRow).where(receiver_filter, DeliveryRow.last_outcome.is_not(None))
    delivery = session.scalar(attempted.order_by(DeliveryRow.number.desc()).limit(1))
    if delivery is None:
        return Finding(check=check, status="ok", detail=f"{receiver_name} has no deliveries yet.")
    if delivery.status != "delivered":
        error = f"{receiver_name} fails: {delivery.last_outcome}"
        return Finding.from_error(check, error, advice="Check its receiver.")
    return Finding(check=check, status="ok", detail=f"{receiver_name} accepted its latest event.")
