import time

import pytest
import standardwebhooks
from sqlalchemy import select, update

from tests.support.receiver import Receiver
from tests.support.site import drain_service
from tests.support.waiting import wait_until
from upstander import Analysis
from upstander_alerts.deliveries import RETRY_DELAYS_S
from upstander_alerts.service import AlertsService
from upstander_core.db import analyses
from upstander_core.db.tables import DeliveryRow, WebhookRow
from upstander_core.runtime.worker import Worker

SECRET = "whsec_" + "c2VjcmV0" * 4
EVENTS = ["analysis.completed", "analysis.failed", "violence.detected"]


def add_webhook(backend, url, events=EVENTS):
    with backend.database.begin_write() as session:
        session.add(WebhookRow(url=url, secret=SECRET, events=events))


def finish_analysis(backend, **outcome):
    analysis = Analysis(camera="Flur Süd")
    with backend.database.begin_write() as session:
        analyses.add_analysis(session, analysis)
        for _ in range(2):
            analyses.store_analysis_result(
                session, analysis.model_copy(update={"status": "done"} | outcome)
            )


def send_due_deliveries(backend):
    drain_service(AlertsService(backend))


def make_deliveries_due(backend):
    with backend.database.begin_write() as session:
        session.execute(update(DeliveryRow).filter_by(status="pending").values(next_attempt_at=0))


def load_single_delivery(backend):
    with backend.database.begin_read() as session:
        return session.scalars(select(DeliveryRow)).one()


@pytest.mark.parametrize(
    ("outcome", "events", "expected"),
    [
        ({"violent": True}, EVENTS, ["violence.detected", "analysis.completed"]),
        ({"violent": False}, EVENTS, ["analysis.completed"]),
        ({"status": "failed"}, EVENTS, ["analysis.failed"]),
        ({"violent": True}, ["violence.detected"], ["violence.detected"]),
    ],
)
def test_subscribed_events_are_signed_and_sent_once(backend, receiver, outcome, events, expected):
    add_webhook(backend, receiver.url, events)
    finish_analysis(backend, **outcome)
    send_due_deliveries(backend)
    received = [standardwebhooks.Webhook(SECRET).verify(*request) for request in receiver.requests]
    assert [event["type"] for event in received] == expected
    assert received[0]["data"]["camera"] == "Flur Süd"
    assert receiver.requests[0][1]["Host"] == f"127.0.0.1:{receiver.port}"


@pytest.mark.parametrize(
    ("failure_count", "status", "attempt_count"),
    [(2, "delivered", 3), (99, "failed", len(RETRY_DELAYS_S) + 1)],
)
def test_retries_reuse_the_delivery_id_and_are_bounded(
    backend, receiver, failure_count, status, attempt_count
):
    receiver.statuses = [500] * failure_count
    add_webhook(backend, receiver.url)
    finish_analysis(backend)
    for _ in range(len(RETRY_DELAYS_S) + 3):
        send_due_deliveries(backend)
        make_deliveries_due(backend)
    delivery = load_single_delivery(backend)
    assert delivery.status == status
    assert [headers["webhook-id"] for _, headers in receiver.requests] == [
        delivery.id
    ] * attempt_count


def test_delivery_is_reclaimed_after_its_lease_expires(backend, receiver):
    add_webhook(backend, receiver.url)
    finish_analysis(backend)
    AlertsService(backend).claim_task([])
    send_due_deliveries(backend)
    assert receiver.requests == []
    make_deliveries_due(backend)
    send_due_deliveries(backend)
    assert load_single_delivery(backend).status == "delivered"


def test_late_renewal_does_not_overwrite_the_retry_time(backend, receiver):
    receiver.statuses = [500]
    add_webhook(backend, receiver.url)
    finish_analysis(backend)
    service = AlertsService(backend)
    attempt = service.claim_task([])
    service.run_task(attempt)
    retry_at = load_single_delivery(backend).next_attempt_at
    service.renew_leases([attempt])
    assert load_single_delivery(backend).next_attempt_at == retry_at


def test_released_delivery_is_due_at_the_time_of_release(backend, receiver):
    add_webhook(backend, receiver.url)
    finish_analysis(backend)
    service = AlertsService(backend)
    attempt = service.claim_task([])
    before_release = time.time()
    service.release_leases([attempt])
    assert before_release <= load_single_delivery(backend).next_attempt_at <= time.time()


def test_hanging_receiver_does_not_delay_other_receivers(backend, receiver):
    service = AlertsService(backend)
    service.slots = 4
    with Receiver() as hanging_receiver:
        hanging_receiver.responding.clear()
        add_webhook(backend, hanging_receiver.url)
        add_webhook(backend, receiver.url)
        for _ in range(10):
            finish_analysis(backend)
        Worker("alerts", service, backend).fill_slots()
        wait_until(lambda: len(receiver.requests) == 10, timeout_s=8)
        assert len(hanging_receiver.requests) == 2
        hanging_receiver.responding.set()
        wait_until(lambda: len(hanging_receiver.requests) == 10)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_delivery_refuses_every_form_of_a_loopback_address(open_backend, receiver, host):
    backend = open_backend()
    add_webhook(backend, f"http://{host}:{receiver.port}/")
    finish_analysis(backend)
    send_due_deliveries(backend)
    assert receiver.requests == []
    assert "UPSTANDER_WEBHOOK_ALLOW" in load_single_delivery(backend).last_outcome


def test_redirects_and_proxies_are_ignored(backend, receiver, monkeypatch):
    with Receiver() as other_receiver:
        monkeypatch.setenv("http_proxy", other_receiver.url)
        monkeypatch.setenv("no_proxy", "")
        receiver.statuses, receiver.location = [307], other_receiver.url
        add_webhook(backend, receiver.url)
        finish_analysis(backend)
        send_due_deliveries(backend)
        assert other_receiver.requests == []
    assert load_single_delivery(backend).last_outcome == "HTTP 307"


@pytest.mark.parametrize(("http_status", "status"), [(503, "delivered"), (400, "pending")])
def test_success_reschedules_deliveries_that_failed_in_an_outage(
    backend, receiver, http_status, status
):
    receiver.statuses = [http_status]
    add_webhook(backend, receiver.url)
    finish_analysis(backend)
    send_due_deliveries(backend)
    with backend.database.begin_write() as session:
        session.execute(update(DeliveryRow).values(next_attempt_at=time.time() + 3600))
    finish_analysis(backend)
    send_due_deliveries(backend)
    with backend.database.begin_read() as session:
        assert session.scalar(select(DeliveryRow.status).order_by(DeliveryRow.number)) == status


def test_retention_deletes_only_finished_deliveries(open_backend, receiver):
    backend = open_backend(webhook_allow="127.0.0.1", analysis_retention_days=1)
    add_webhook(backend, receiver.url)
    finish_analysis(backend)
    send_due_deliveries(backend)
    finish_analysis(backend)
    with backend.database.begin_write() as session:
        session.execute(update(DeliveryRow).values(created_at=time.time() - 2 * 86400))
    AlertsService(backend).delete_expired_deliveries()
    assert load_single_delivery(backend).status == "pending"
