"""The outcome of a delivery attempt.

Descriptions are stored in `deliveries.last_outcome` and matched later, so do not reword them.
"""

from dataclasses import dataclass

TIMEOUT_S = 10.0
TIMED_OUT = f"No answer within {TIMEOUT_S:g} s"
TLS_FAILED = "The TLS handshake or certificate check failed"
UNREACHABLE = "The receiver could not be found or reached"
NOTIFICATION_FAILED = "The service could not be reached, or refused the message"
# These outcomes mean that the receiver was unavailable, not that it rejected the event.
RECEIVER_DOWN_OUTCOMES = (
    TIMED_OUT,
    TLS_FAILED,
    UNREACHABLE,
    NOTIFICATION_FAILED,
    "HTTP 502",
    "HTTP 503",
    "HTTP 504",
)


@dataclass(frozen=True, slots=True)
class Outcome:
    delivered: bool
    description: str
