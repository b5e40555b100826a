"""Notifications to people, sent through Apprise to real HTTP receivers."""

import json
import time
from datetime import UTC, datetime

import pytest

from tests.support.gateway import run_gateway
from tests.support.receiver import Receiver
from tests.support.site import (
    add_camera,
    create_finished_analysis,
    drain_service,
    list_rows,
    process_live_window,
)
from tests.support.waiting import wait_until
from upstander import Settings, SetupError
from upstander_alerts.notifier import Notifier
from upstander_alerts.service import AlertsService
from upstander_core.db.tables import DeliveryRow, IncidentRow
from upstander_core.queue import backlog
from upstander_core.runtime.worker import Worker
from upstander_core.schemas.channels import build_incident_routes

DAY, NIGHT = [{"start": "07:00", "end": "17:00"}], [{"start": "17:00", "end": "07:00"}]
SCHOOL_CHANNELS = [
    {"name": "east", "groups": ["east"], "hours": DAY, "escalate_to": "head"},
    {"name": "office", "hours": DAY},
    {"name": "guard", "hours": NIGHT, "escalate_to": "head", "escalate_after_s": 60},
    {"name": "head", "escalate_to": "guard", "escalate_after_s": 10},
]


def list_notifications(receiver):
    payloads = [json.loads(body) for body, _ in receiver.requests]
    return [(payload["title"], payload["message"]) for payload in payloads]


@pytest.mark.parametrize(
    ("group", "hour", "expected"),
    [
        ("east", 9, [("east", 0), ("office", 0), ("head", 120), ("guard", 130)]),
        ("west", 9, [("office", 0)]),
        (None, 22, [("guard", 0), ("head", 60)]),
    ],
)
def test_channels_are_routed_by_group_and_hour(group, hour, expected):
    channels = Settings(
        channels=[channel | {"urls": ["json://127.0.0.1"]} for channel in SCHOOL_CHANNELS]
    ).channels
    routes = build_incident_routes(channels, group, datetime(2027, 1, 4, hour, tzinfo=UTC))
    assert [(route.channel.name, route.delay_s) for route in routes] == expected


def test_recipient_gets_one_notification_with_camera_time_and_link(open_backend, receiver):
    channels = [{"name": name, "urls": [receiver.apprise_url]} for name in ("a", "b")]
    backend = open_backend(channels=channels, timezone="Asia/Tokyo", public_url="https://u.test")
    add_camera(backend, "@everyone <b>", location="Flur Süd")
    recorded_at = datetime(2027, 1, 4, tzinfo=UTC)
    create_finished_analysis(
        backend, b"", [0.9, 0.9], camera="@everyone <b>", recorded_at=recorded_at
    )
    drain_service(AlertsService(backend))
    link = f"https://u.test/incidents/{list_rows(backend, IncidentRow)[0].id}"
    body = f"\uff20everyone \u2039b\u203a, Flur Süd, Mon 04 Jan 09:00:00 JST. Please look: {link}"
    assert list_notifications(receiver) == [("Possible fight in an uploaded clip", body)]


def test_only_unacknowledged_incidents_escalate(open_backend, receiver, monkeypatch):
    with Receiver() as head_receiver:
        office_channel = {"name": "office", "urls": [receiver.apprise_url], "escalate_to": "head"}
        backend = open_backend(
            channels=[office_channel, {"name": "head", "urls": [head_receiver.apprise_url]}]
        )
        for name, trial in (("Hall", False), ("Gym", False), ("Yard", True)):
            process_live_window(backend, add_camera(backend, name, trial=trial), 0.9)
        drain_service(alerts := AlertsService(backend))
        assert (len(receiver.requests), head_receiver.requests) == (2, [])
        with backend.database.begin_read() as session:
            assert backlog.get_queue_stats(session)["alerts"].depth == 0
        with run_gateway(backend) as api:
            api.patch(
                f"/v1/incidents/{list_rows(backend, IncidentRow)[0].id}",
                json={"acknowledged": True},
            )
        after_escalation_delay = time.time() + 121
        monkeypatch.setattr(time, "time", lambda: after_escalation_delay)
        drain_service(alerts)
        ((title, body),) = list_notifications(head_receiver)
        assert (title, body[:4]) == ("Still unanswered: possible fight", "Gym,")


def test_failing_recipient_is_retried_and_delays_no_other(open_backend, receiver, caplog):
    with Receiver() as hanging_receiver:
        hanging_receiver.responding.clear()
        hanging_receiver.statuses = [500] * 2
        hanging_url = hanging_receiver.apprise_url.replace("//", "//user:hunter2@")
        backend = open_backend(
            channels=[{"name": "all", "urls": [hanging_url, receiver.apprise_url]}]
        )
        for index in range(4):
            process_live_window(backend, add_camera(backend, str(index)), 0.9)
        worker = Worker("alerts", AlertsService(backend), backend)
        worker.fill_slots()
        wait_until(lambda: len(receiver.requests) == 4 and len(hanging_receiver.requests) == 2, 3)
        hanging_receiver.responding.set()
        wait_until(
            lambda: (
                worker.fill_slots()
                or {row.status for row in list_rows(backend, DeliveryRow)} == {"delivered"}
            )
        )
        assert (len(receiver.requests), len(hanging_receiver.requests)) == (4, 6)
    assert "hunter2" not in caplog.text + str(
        [vars(row) for row in list_rows(backend, DeliveryRow)]
    )


def test_channel_test_is_delivered_and_urls_are_hidden(open_backend, receiver):
    backend = open_backend(channels=[{"name": "Büro", "urls": [receiver.apprise_url]}])
    with run_gateway(backend) as api:
        assert str(receiver.port) not in api.get("/v1/channels").text
        api.post("/v1/channels/Büro/test").raise_for_status()
        drain_service(AlertsService(backend))
        (delivery,) = api.get("/v1/channels/Büro/deliveries").json()["items"]
    assert (delivery["status"], list_notifications(receiver)[0][0]) == (
        "delivered",
        "Upstander test",
    )


def test_invalid_channels_fail_at_startup():
    with pytest.raises(SetupError, match=r"^Apprise cannot use URL 1 of channel a\.$"):
        Notifier(Settings(channels=[{"name": "a", "urls": ["smss://hunter2@host"]}]).channels)
    with pytest.raises(ValueError, match="no other channel"):
        Settings(channels=[{"name": "a", "urls": ["json://127.0.0.1"], "escalate_to": "b"}])
