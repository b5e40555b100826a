"""The Celery app, whose only task wakes a service.

Tasks are stored in SQL, so a lost message delays a task until the next sweep but never loses it.
"""

import logging

from celery import Celery
from kombu import Connection
from kombu.exceptions import KombuError

from upstander_core.config.settings import Settings
from upstander_core.schemas import wire
from upstander_core.schemas.errors import URL_ADVICE, SetupError
from upstander_core.schemas.messages import ServiceName, Wake

WAKE_TASK = "upstander.wake"

logger = logging.getLogger(__name__)


class Broker:
    def __init__(self, settings: Settings) -> None:
        options: dict[str, object] = {"max_retries": 0}
        if settings.broker_url:
            url = settings.broker_url.get_secret_value()
            options |= {"socket_timeout": 5, "socket_connect_timeout": 1}
        else:
            url, directory = "filesystem://localhost", settings.data_dir / "broker"
            directory.mkdir(parents=True, exist_ok=True)
            options |= dict.fromkeys(
                ("data_folder_in", "data_folder_out", "control_folder"), str(directory)
            ) | {"polling_interval": 0.03}
        try:
            Connection(url).get_transport_cls()
        except (KeyError, ValueError):
            # The original message quotes part of the URL, which may contain a password.
            raise SetupError(f"UPSTANDER_BROKER_URL is not a Redis URL. {URL_ADVICE}") from None
        self.app = Celery("upstander", broker=url, set_as_current=False, fixups=[])
        self.app.conf.update(
            broker_transport_options=options,
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            task_ignore_result=True,
            task_publish_retry=False,
            worker_cancel_long_running_tasks_on_connection_loss=True,
            worker_enable_remote_control=False,
            worker_hijack_root_logger=False,
            worker_redirect_stdouts=False,
        )

    def wake_service(self, service: ServiceName, analysis_id: str = "") -> None:
        """Tell `service` to poll its queue. Call this after committing the new task."""
        try:
            self.app.send_task(WAKE_TASK, [wire.encode_message(Wake(analysis_id))], queue=service)
        except (KombuError, OSError) as error:
            logger.warning("Could not wake %s, which will poll for the task: %s", service, error)

    def get_health_error(self) -> str | None:
        """Return the reason why the broker is unavailable, or None if it is available."""
        try:
            with self.app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
        except (KombuError, OSError) as error:
            return str(error)
        return None
