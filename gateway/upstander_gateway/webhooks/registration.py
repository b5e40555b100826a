"""Validate and store a new webhook."""

import base64
import secrets
from typing import get_args

from pydantic import Field, HttpUrl, field_validator

from upstander_core.db.tables import WebhookRow
from upstander_core.runtime.backend import Backend
from upstander_core.schemas.api import EventType
from upstander_core.schemas.fields import ForbidExtraModel
from upstander_core.security.address_guard import (
    REFUSAL_MESSAGE,
    AddressRefusedError,
    GuardedAdapter,
)
from upstander_gateway.problems import ProblemError


class NewWebhook(ForbidExtraModel):
    url: HttpUrl
    events: list[EventType] = Field(default=list(get_args(EventType)), min_length=1)

    @field_validator("url")
    @classmethod
    def _reject_url_credentials(cls, url: HttpUrl) -> HttpUrl:
        if url.username or url.password:
            raise ValueError(
                "the URL must not contain a user name or password;"
                " the signature authenticates the sender"
            )
        return url


def register_webhook(backend: Backend, new_webhook: NewWebhook) -> WebhookRow:
    url = str(new_webhook.url)
    try:
        GuardedAdapter(backend.settings.webhook_allow).check_url(url)
    except AddressRefusedError as error:
        raise ProblemError(422, "address_not_allowed", REFUSAL_MESSAGE) from error
    except ValueError as error:
        detail = f"body.url: the host {new_webhook.url.host!r} is not valid"
        raise ProblemError(422, "invalid_request", detail) from error
    row = WebhookRow(
        url=url,
        events=list(dict.fromkeys(new_webhook.events)),
        secret="whsec_" + base64.b64encode(secrets.token_bytes(32)).decode(),
    )
    with backend.database.begin_write() as session:
        session.add(row)
    return row
