"""Periodic background tasks, which keep running after an error."""

import logging
import threading
import time
from collections.abc import Callable

from upstander_core.db.database import TRANSIENT_DATABASE_ERRORS, format_database_error
from upstander_core.schemas.errors import StorageError

logger = logging.getLogger(__name__)


def start_periodic_task(action: Callable[[], object], interval_s: float) -> None:
    def run_forever() -> None:
        while True:
            call_and_log_errors(action)
            time.sleep(interval_s)

    threading.Thread(target=run_forever, daemon=True).start()


def start_retention_task(action: Callable[[], object], retention_s: float) -> None:
    """Run `action` ten times per `retention_s`, at an interval of between 1 s and 300 s."""
    start_periodic_task(action, interval_s=min(max(retention_s / 10, 1), 300))


def call_and_log_errors(action: Callable[[], object]) -> None:
    try:
        action()
    except (*TRANSIENT_DATABASE_ERRORS, StorageError) as error:
        logger.warning(
            "A storage operation failed and will be retried: %s", format_database_error(error)
        )
    except Exception:
        logger.exception("An operation failed and will be retried")
