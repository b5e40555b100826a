"""Rate-limit sign-in attempts per client address, with exponential backoff."""

import math
import time
from typing import NamedTuple

from upstander_gateway.problems import ProblemError

_FAILURES_BEFORE_BACKOFF = 5
# The cap is low because a whole school may use one address, and staff may urgently need to sign in.
_MAX_BACKOFF_S = 30
_FAILURE_TTL_S = 900


class _FailureRecord(NamedTuple):
    failure_count: int
    last_attempt_at: float


class SignInRateLimiter:
    """Counts failures in this gateway process only. It is not thread-safe: use the event loop."""

    def __init__(self) -> None:
        # Keyed by client address, in ascending order of `last_attempt_at`.
        self._records: dict[str, _FailureRecord] = {}

    def record_attempt(self, address: str) -> None:
        """Count an attempt from `address`, or raise 429 if its backoff has not elapsed.

        The attempt counts as a failure until `record_success`, so that concurrent guesses cannot
        bypass the limit.
        """
        now = time.monotonic()
        self._delete_expired_records(now)
        failure_count, last_attempt_at = self._records.get(address, _FailureRecord(0, now))
        if failure_count >= _FAILURES_BEFORE_BACKOFF:
            backoff_s = min(2 ** (failure_count - _FAILURES_BEFORE_BACKOFF + 1), _MAX_BACKOFF_S)
            retry_after_s = math.ceil(last_attempt_at + backoff_s - now)
            if retry_after_s > 0:
                detail = f"Too many failed sign-in attempts. Try again in {retry_after_s} s."
                headers = {"Retry-After": str(retry_after_s)}
                raise ProblemError(429, "too_many_attempts", detail, headers)
        self._records.pop(address, None)
        self._records[address] = _FailureRecord(failure_count + 1, now)

    def record_success(self, address: str) -> None:
        """Subtract only this attempt, so that one valid key does not permit guesses at another."""
        record = self._records.get(address)
        if record and record.failure_count > 1:
            self._records[address] = record._replace(failure_count=record.failure_count - 1)
        else:
            self._records.pop(address, None)

    def _delete_expired_records(self, now: float) -> None:
        while self._records:
            oldest_address, record = next(iter(self._records.items()))
            if record.last_attempt_at >= now - _FAILURE_TTL_S:
                return
            del self._records[oldest_address]
