"""The retry policy for outages of the database, the blob store and the local disk."""

import logging
import math
import time
from collections.abc import Callable
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception, wait_fixed

_RETRY_INTERVAL_S = 1.0

_Result = TypeVar("_Result")

logger = logging.getLogger(__name__)


class OutageTracker:
    """Retries operations during an outage, and records the time of the last retry.

    The worker reads `last_retry_at`, a `time.monotonic` value, so that it does not treat a task
    that is waiting for an outage to end as stuck.
    """

    def __init__(self) -> None:
        self.last_retry_at = -math.inf

    def run_with_retry(
        self,
        operation: Callable[[], _Result],
        resource_name: str,
        is_outage: Callable[[BaseException], bool],
        format_error: Callable[[BaseException], str] = str,
    ) -> _Result:
        """Call `operation` until it returns. Raise any error for which `is_outage` is false."""

        def record_outage(state: RetryCallState) -> None:
            self.last_retry_at = time.monotonic()
            if state.outcome and (error := state.outcome.exception()):
                logger.warning("Waiting for the %s: %s", resource_name, format_error(error))

        retrying = Retrying(
            retry=retry_if_exception(is_outage),
            wait=wait_fixed(_RETRY_INTERVAL_S),
            before_sleep=record_outage,
        )
        return retrying(operation)
