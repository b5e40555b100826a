"""Declare in OpenAPI the request that a webhook receiver gets."""

from typing import Annotated

from fastapi import APIRouter, Header

from upstander_core.schemas.api import Event

router = APIRouter()


@router.post("event")
def event(
    body: Event,
    webhook_id: Annotated[str, Header()],
    webhook_timestamp: Annotated[int, Header()],
    webhook_signature: Annotated[str, Header()],
) -> None:
    """The request is signed according to Standard Webhooks.

    Respond with 2xx within 10 s. Otherwise the delivery is retried with the same `webhook-id`.
    """
