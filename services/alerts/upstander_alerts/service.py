"""Step 5 of 5 from camera to alert: send each due delivery to its webhook or recipient.

Previous step: `upstander_fusion/incidents/live.py` opens an incident, and adds its deliveries to
the outbox in the same transaction.
Next step: the receiver has the alert. If an attempt fails, `deliveries.py` schedules a retry.
"""

import logging
import time
from collections.abc import Collection

from sqlalchemy.orm import Session

from upstander_alerts import deliveries
from upstander_alerts.deliveries import DeliveryAttempt
from upstander_alerts.notifier import Notifier
from upstander_alerts.outcome import Outcome
from upstander_alerts.webhook import send_webhook
from upstander_core.db.notifications import Notification
from upstander_core.runtime.backend import Backend
from upstander_core.runtime.queue_service import RenewingQueueService

_MAX_DELIVERY_RETENTION_S = 30 * 86400

logger = logging.getLogger(__name__)


class AlertsService(RenewingQueueService[DeliveryAttempt]):
    queue = deliveries.DELIVERY_QUEUE

    def __init__(self, backend: Backend) -> None:
        super().__init__(backend, "alerts", slots=64)
        settings = backend.settings
        # A delivery contains a copy of its analysis, so it must not be retained longer.
        self.delivery_retention_s = min(_MAX_DELIVERY_RETENTION_S, settings.analysis_retention_s)
        self._notifier = Notifier(settings.channels)

    def claim_from_queue(
        self, session: Session, running: Collection[DeliveryAttempt]
    ) -> DeliveryAttempt | None:
        return deliveries.claim_delivery(session, running)

    def run_task(self, attempt: DeliveryAttempt) -> None:
        started_at = time.monotonic()
        outcome = self._send_delivery(attempt)
        self.backend.metrics.record_duration("delivery", time.monotonic() - started_at)
        status = self.backend.database.run_transaction_with_retry(
            lambda session: deliveries.record_outcome(session, attempt, outcome)
        )
        self.backend.metrics.count_delivery(status)
        level = logging.INFO if outcome.delivered else logging.WARNING
        logger.log(level, "Delivery %s is %s: %s", attempt.delivery_id, status, outcome.description)

    def delete_expired_deliveries(self) -> None:
        with self.backend.database.begin_write() as session:
            deliveries.delete_finished_deliveries(session, time.time() - self.delivery_retention_s)

    def _send_delivery(self, attempt: DeliveryAttempt) -> Outcome:
        if attempt.endpoint:
            allowed_networks = self.backend.settings.webhook_allow
            return send_webhook(
                attempt.endpoint, attempt.delivery_id, attempt.body, allowed_networks
            )
        notification = Notification.model_validate_json(attempt.body)
        return self._notifier.send_notification(attempt.receiver, notification)
