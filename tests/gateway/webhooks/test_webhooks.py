"""Webhook registration, test events and redelivery."""

import pytest
import standardwebhooks

from upstander_alerts.service import AlertsService


def test_webhook_is_registered_delivered_and_deleted(api, backend, receiver):
    webhook = api.post("/v1/webhooks", json={"url": receiver.url}).json()
    secret, path = webhook.pop("secret"), f"/v1/webhooks/{webhook['id']}"
    assert api.get("/v1/webhooks").json() == {"items": [webhook], "next": None}

    alerts_service = AlertsService(backend)
    delivery_id = api.post(f"{path}/test").json()["id"]
    alerts_service.run_task(alerts_service.claim_task([]))
    (delivery,) = api.get(f"{path}/deliveries").json()["items"]
    assert (delivery["status"], delivery["last_outcome"]) == ("delivered", "HTTP 204")

    assert api.post(f"{path}/deliveries/{delivery_id}/redeliver").json()["status"] == "pending"
    alerts_service.run_task(alerts_service.claim_task([]))
    assert [headers["webhook-id"] for _, headers in receiver.requests] == [delivery_id] * 2
    assert standardwebhooks.Webhook(secret).verify(*receiver.requests[1])["type"] == "webhook.test"

    api.post(f"{path}/test")
    assert api.delete(path).status_code == 204
    assert alerts_service.claim_task([]) is None
    assert api.post(f"{path}/test").status_code == 404


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"url": "http://127.0.0.2/"}, "address_not_allowed"),
        ({"url": "http://[::1]/"}, "address_not_allowed"),
        ({"url": "ftp://127.0.0.1/"}, "invalid_request"),
        ({"url": "http://me:secret@127.0.0.1/"}, "invalid_request"),
        ({"url": "http://127.0.0.1/", "events": ["violence"]}, "invalid_request"),
        ({"url": "http://127.0.0.1/", "event": ["violence.detected"]}, "invalid_request"),
    ],
)
def test_invalid_webhook_is_rejected(api, body, code):
    response = api.post("/v1/webhooks", json=body)
    assert (response.status_code, response.json()["code"]) == (422, code)


def test_wrong_content_type_error_names_json(api):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    response = api.post("/v1/webhooks", content='{"url": "http://127.0.0.1/"}', headers=headers)
    assert "application/json" in response.json()["detail"]


def test_openapi_declares_webhook_events(api):
    assert "AnalysisEvent" in str(api.get("/openapi.json").json()["webhooks"])
