"""Enqueues webhook events and notifications in the transaction that stores their cause."""

import time
from collections.abc import Callable, Iterable

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from upstander_core.config.settings import Settings
from upstander_core.db.notifications import Notification, build_fault_notification
from upstander_core.db.tables import DeliveryRow, WebhookRow
from upstander_core.schemas.api import (
    AnalysisEvent,
    CameraEvent,
    CoverageEvent,
    Delivery,
    Event,
    IncidentEvent,
)
from upstander_core.schemas.channels import Route

ESCALATION_EVENT_TYPE = "incident.escalated"


def enqueue_webhook_events(session: Session, *events: Event) -> int:
    """Enqueue each event for every webhook that subscribes to it. Return the delivery count."""
    webhooks = session.scalars(select(WebhookRow).with_for_update(read=True)).all()
    deliveries = [
        enqueue_delivery(session, webhook, event)
        for event in events
        for webhook in webhooks
        if event.type in webhook.events
    ]
    return len(deliveries)


def enqueue_fault_event(
    session: Session, settings: Settings, event: CameraEvent | CoverageEvent
) -> None:
    enqueue_webhook_events(session, event)
    routes = (
        Route(channel)
        for channel in settings.channels
        if channel.faults
        and (isinstance(event, CoverageEvent) or channel.includes_group(event.data.group))
    )
    enqueue_notifications(session, routes, event.type, lambda _: build_fault_notification(event))


def enqueue_delivery(session: Session, webhook: WebhookRow, event: Event) -> DeliveryRow:
    row = DeliveryRow(
        webhook_id=webhook.id,
        analysis_id=event.data.id if isinstance(event, AnalysisEvent) else None,
        incident_id=event.data.id if isinstance(event, IncidentEvent) else None,
        type=event.type,
        body=event.model_dump_json(),
        next_attempt_at=time.time(),
    )
    session.add(row)
    session.flush()
    return row


def enqueue_notifications(
    session: Session,
    routes: Iterable[Route],
    event_type: str,
    build_notification: Callable[[bool], Notification],
    incident_id: str | None = None,
) -> list[DeliveryRow]:
    """Enqueue one notification for each recipient, using the first route that includes it.

    The argument of `build_notification` is true for an escalation.
    """
    rows: dict[str, DeliveryRow] = {}
    for route in routes:
        due_at, is_escalation = time.time() + route.delay_s, route.delay_s > 0
        for recipient in route.channel.recipients.keys() - rows.keys():
            rows[recipient] = DeliveryRow(
                channel=route.channel.name,
                recipient=recipient,
                incident_id=incident_id,
                type=ESCALATION_EVENT_TYPE if is_escalation else event_type,
                body=build_notification(is_escalation).model_dump_json(),
                created_at=due_at,
                next_attempt_at=due_at,
            )
    session.add_all(rows.values())
    session.flush()
    return list(rows.values())


def load_delivery(row: DeliveryRow) -> Delivery:
    return Delivery.model_validate(row, from_attributes=True)


def cancel_escalation(session: Session, incident_id: str) -> None:
    filters = {"incident_id": incident_id, "type": ESCALATION_EVENT_TYPE, "status": "pending"}
    session.execute(delete(DeliveryRow).filter_by(**filters))
