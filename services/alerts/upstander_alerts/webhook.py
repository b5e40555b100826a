"""Sends one event to a webhook, signed according to the Standard Webhooks specification."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime

import requests
from pydantic import IPvAnyNetwork
from standardwebhooks import Webhook

from upstander_alerts.outcome import TIMED_OUT, TIMEOUT_S, TLS_FAILED, UNREACHABLE, Outcome
from upstander_core.security.address_guard import (
    REFUSAL_MESSAGE,
    AddressRefusedError,
    GuardedAdapter,
)


@dataclass(frozen=True, slots=True)
class Endpoint:
    url: str = field(repr=False)
    secret: str = field(repr=False)


def send_webhook(
    endpoint: Endpoint, delivery_id: str, event_json: str, allowed_networks: Iterable[IPvAnyNetwork]
) -> Outcome:
    now, body = datetime.now(UTC), event_json.encode()
    headers = {
        "content-type": "application/json",
        "user-agent": "Upstander",
        "webhook-id": delivery_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(endpoint.secret).sign(delivery_id, now, body),
    }
    try:
        request = requests.Request("POST", endpoint.url, headers, data=body).prepare()
        # The response body is never read, because it could be unbounded or contain private data.
        with (
            closing(GuardedAdapter(allowed_networks)) as adapter,
            adapter.send(request, stream=True, timeout=TIMEOUT_S) as response,
        ):
            return Outcome(200 <= response.status_code < 300, f"HTTP {response.status_code}")
    except AddressRefusedError:
        return Outcome(False, REFUSAL_MESSAGE)
    except requests.Timeout:
        return Outcome(False, TIMED_OUT)
    except requests.exceptions.SSLError:
        return Outcome(False, TLS_FAILED)
    except (OSError, ValueError):
        return Outcome(False, UNREACHABLE)
