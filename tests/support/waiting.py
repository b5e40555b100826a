"""Polls a condition in a test."""

import time


def wait_until(predicate, timeout_s=60):
    """Return the first true result of `predicate`, or fail after `timeout_s`."""
    deadline = time.monotonic() + timeout_s
    while not (result := predicate()):
        assert time.monotonic() < deadline, (
            f"{predicate!r} returned {result!r} after timeout_s={timeout_s}"
        )
        time.sleep(0.05)
    return result
