"""Reconnects to a stream after each failure, with exponential back-off and jitter."""

import random
import threading
from collections.abc import Callable, Iterator
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

from upstander_core.schemas.errors import MediaError

_BACKOFF = wait_exponential(multiplier=1, max=15)

_Window = TypeVar("_Window")


def read_with_reconnection(
    read_windows: Callable[[], Iterator[_Window]],
    on_window: Callable[[_Window], None],
    on_error: Callable[[MediaError], None],
    stop_event: threading.Event,
) -> None:
    """Pass each window to `on_window`, and call `read_windows` again after each MediaError.

    The delay before reconnecting doubles from 1 s up to 15 s, and every window resets it.
    Setting `stop_event` interrupts the delay and ends the loop.
    """

    def wait_unless_stopped(delay_s: float) -> None:
        stop_event.wait(delay_s)

    for attempt in Retrying(
        retry=retry_if_exception_type(MediaError), wait=_compute_delay_s, sleep=wait_unless_stopped
    ):
        if stop_event.is_set():
            return
        with attempt:
            try:
                for window in read_windows():
                    if stop_event.is_set():
                        return
                    attempt.retry_state.attempt_number = 1  # Reset the back-off.
                    on_window(window)
            except MediaError as error:
                on_error(error)
                raise


def _compute_delay_s(retry_state: RetryCallState) -> float:
    # Jitter prevents cameras that fail together, for example when a network switch restarts, from
    # reconnecting at the same time.
    return _BACKOFF(retry_state) * random.uniform(0.5, 1)  # noqa: S311
