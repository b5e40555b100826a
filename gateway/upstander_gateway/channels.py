"""Routes for the notification channels that the settings define.

Channel URLs contain passwords, so no response includes them.
"""

from fastapi import APIRouter

from upstander_core.config.settings import Settings
from upstander_core.db import outbox
from upstander_core.db.notifications import TEST_NOTIFICATION
from upstander_core.db.tables import DeliveryRow
from upstander_core.schemas.api import Delivery, Page
from upstander_core.schemas.channels import Channel, ChannelRules, Route
from upstander_gateway.dependencies import BackendDep, PathId
from upstander_gateway.lookup import require_found
from upstander_gateway.pagination import PaginatorDep
from upstander_gateway.problems import declare_error_responses

router = APIRouter(prefix="/channels", tags=["channels"])


class ShownChannel(ChannelRules):
    recipients: int


@router.get("")
def list_channels(backend: BackendDep) -> Page[ShownChannel]:
    channels = [
        ShownChannel(**channel.model_dump(exclude={"urls"}), recipients=len(channel.recipients))
        for channel in backend.settings.channels
    ]
    return Page(items=channels, next=None)


@router.post("/{name}/test", status_code=202, responses=declare_error_responses(404))
def send_test_message(backend: BackendDep, name: PathId) -> Page[Delivery]:
    route = Route(_require_channel(backend.settings, name))
    with backend.database.begin_write() as session:
        rows = outbox.enqueue_notifications(
            session, [route], "channel.test", lambda _: TEST_NOTIFICATION
        )
    backend.broker.wake_service("alerts")
    return Page(items=list(map(outbox.load_delivery, rows)), next=None)


@router.get("/{name}/deliveries", responses=declare_error_responses(404))
def list_messages(backend: BackendDep, name: PathId, paginator: PaginatorDep) -> Page[Delivery]:
    channel_filter = DeliveryRow.channel == _require_channel(backend.settings, name).name
    with backend.database.begin_read() as session:
        return paginator.read_page(session, DeliveryRow, outbox.load_delivery, channel_filter)


def _require_channel(settings: Settings, name: str) -> Channel:
    channels_by_name = {channel.name: channel for channel in settings.channels}
    return require_found(channels_by_name.get(name), "channel", name)
