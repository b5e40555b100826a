import threading
import time

import pytest

from tests.support.waiting import wait_until
from upstander_cameras.reconnection import read_with_reconnection
from upstander_core.schemas.errors import MediaError


class NonBlockingEvent(threading.Event):
    """Records each delay instead of waiting, and is set after `delay_count` delays."""

    def __init__(self, delay_count):
        super().__init__()
        self.delays_s, self._delay_count = [], delay_count

    def wait(self, timeout=None):
        self.delays_s.append(timeout)
        if len(self.delays_s) == self._delay_count:
            self.set()


def simulate_connections(window_counts):
    """Run connections that each fail after their count of windows. Return delays and windows."""
    stop_event, remaining_counts = NonBlockingEvent(len(window_counts)), list(window_counts)
    windows, errors = [], []

    def read_windows():
        yield from range(remaining_counts.pop(0))
        raise MediaError("ended", "The camera ended the stream.")

    read_with_reconnection(read_windows, windows.append, errors.append, stop_event)
    assert [error.code for error in errors] == ["ended"] * len(window_counts)
    return stop_event.delays_s, windows


@pytest.mark.parametrize(
    ("window_counts", "expected_delays_s"),
    [([0] * 6, [1, 2, 4, 8, 15, 15]), ([0, 0, 0, 2, 0, 0, 1], [1, 2, 4, 1, 2, 4, 1])],
    ids=["doubles up to 15 s", "resets after a window"],
)
def test_backoff_without_jitter(monkeypatch, window_counts, expected_delays_s):
    monkeypatch.setattr("random.uniform", lambda _, high: high)
    delays_s, windows = simulate_connections(window_counts)
    assert delays_s == expected_delays_s
    assert len(windows) == sum(window_counts)


def test_jitter_spans_the_upper_half_of_the_delay():
    # After more than 1024 attempts, an uncapped power of 2 would overflow a float.
    delays_s, _ = simulate_connections([0] * 1100)
    assert 7.5 <= min(delays_s[4:]) < 8
    assert 14.5 < max(delays_s) <= 15


def test_stop_interrupts_the_delay_without_reconnecting(monkeypatch):
    monkeypatch.setattr("random.uniform", lambda *_: 60)
    stop_event, errors = threading.Event(), []

    def read_windows():
        raise MediaError("unreachable", "The camera cannot be reached.")

    thread = threading.Thread(
        target=read_with_reconnection,
        args=(read_windows, pytest.fail, errors.append, stop_event),
        daemon=True,
    )
    thread.start()
    wait_until(lambda: errors)
    time.sleep(0.1)
    stop_event.set()
    thread.join(5)
    assert not thread.is_alive()
    assert len(errors) == 1


def test_window_after_stop_is_discarded():
    stop_event, windows = threading.Event(), []

    def read_windows():
        yield "before"
        stop_event.set()
        yield "after"

    read_with_reconnection(read_windows, windows.append, pytest.fail, stop_event)
    assert windows == ["before"]


def test_other_errors_are_not_retried():
    def read_windows():
        raise ValueError("not a stream failure")

    with pytest.raises(ValueError, match="not a stream failure"):
        read_with_reconnection(read_windows, pytest.fail, pytest.fail, NonBlockingEvent(1))
