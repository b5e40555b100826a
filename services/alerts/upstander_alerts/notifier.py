"""Sends notifications to people through Apprise. Recipient URLs come only from the settings."""

import logging
from collections.abc import Sequence

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType

from upstander_alerts.outcome import NOTIFICATION_FAILED, Outcome
from upstander_core.db.notifications import Notification
from upstander_core.schemas.channels import Channel
from upstander_core.schemas.errors import SetupError

_TIMEOUT_S = 30


class Notifier:
    def __init__(self, channels: Sequence[Channel]) -> None:
        # Apprise's warnings can quote a URL, including its password.
        logging.getLogger("apprise").propagate = False
        self._urls = {key: url for channel in channels for key, url in channel.recipients.items()}
        for channel in channels:
            for url_number, url in enumerate(channel.urls, 1):
                if not _create_apprise().add(url.get_secret_value()):
                    raise SetupError(
                        f"Apprise cannot use URL {url_number} of channel {channel.name}."
                    )

    def send_notification(self, recipient: str, notification: Notification) -> Outcome:
        if recipient not in self._urls:
            return Outcome(False, "The recipient is no longer in the settings")
        apprise = _create_apprise()
        apprise.add(self._urls[recipient])
        is_sent = apprise.notify(
            notification.body,
            notification.title,
            NotifyType.WARNING,
            NotifyFormat.TEXT,
            timeout=_TIMEOUT_S,
        )
        return Outcome(bool(is_sent), "Sent" if is_sent else NOTIFICATION_FAILED)


def _create_apprise() -> Apprise:
    # With the default asset, chat clients would download Apprise's icons from the internet.
    asset = AppriseAsset(
        app_id="Upstander", app_desc="Upstander", app_url="", image_url_mask="", image_url_logo=""
    )
    return Apprise(asset=asset)
