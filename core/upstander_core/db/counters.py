"""Metric counters. Workers add to them in the database, so any gateway can report the totals."""

import math
import threading
from collections import defaultdict
from typing import Literal

from sqlalchemy import select, text
from sqlalchemy.orm import Session

from upstander_core.db.tables import CounterRow
from upstander_core.schemas.api import DeliveryStatus
from upstander_core.schemas.incident import IncidentSource

Stage = Literal["plan", "video", "audio", "fusion", "analysis", "delivery", "window", "cut"]
WindowOutcome = Literal["still", "unarmed", "scored", "dropped"]
AnalysisOutcome = Literal["violent", "calm", "sound_alone", "failed"]
HISTOGRAM_BOUNDS_S = (
    0.05,
    0.1,
    0.25,
    0.5,
    1.0,
    2.5,
    5.0,
    10.0,
    30.0,
    60.0,
    300.0,
    1800.0,
    math.inf,
)

# Counter values by (counter name, stage or outcome).
Totals = defaultdict[tuple[str, str], float]

_INCREMENT_STATEMENT = text(
    "INSERT INTO tallies (name, subject, total) VALUES (:name, :subject, :total)"
    " ON CONFLICT (name, subject) DO UPDATE SET total = tallies.total + excluded.total"
)


class MetricsBuffer:
    """Buffers increments until the next heartbeat, so that jobs do not contend for the rows."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pending_totals: Totals = defaultdict(float)

    def count_analysis(self, outcome: AnalysisOutcome) -> None:
        self._add_increments({("analyses", outcome): 1})

    def count_delivery(self, outcome: DeliveryStatus) -> None:
        self._add_increments({("deliveries", outcome): 1})

    def count_windows(self, outcome: WindowOutcome, count: int = 1) -> None:
        if count:
            self._add_increments({("windows", outcome): count})

    def count_incidents(self, source: IncidentSource, count: int = 1) -> None:
        self._add_increments({("incidents", source): count})

    def record_duration(self, stage: Stage, duration_s: float) -> None:
        buckets = {
            (format_bucket_name(bound_s), str(stage)): 1.0
            for bound_s in HISTOGRAM_BOUNDS_S
            if duration_s <= bound_s
        }
        self._add_increments(buckets | {("seconds", stage): duration_s})

    def flush_counters(self, session: Session) -> None:
        with self._lock:
            pending_totals, self._pending_totals = self._pending_totals, defaultdict(float)
        # All workers lock the rows in sorted order, which prevents deadlocks.
        rows = [
            {"name": name, "subject": subject, "total": total}
            for (name, subject), total in sorted(pending_totals.items())
        ]
        if rows:
            session.execute(_INCREMENT_STATEMENT, rows)

    def _add_increments(self, increments: dict[tuple[str, str], float]) -> None:
        with self._lock:
            for key, increment in increments.items():
                self._pending_totals[key] += increment


def format_bucket_name(bound_s: float) -> str:
    return f"within {bound_s}"


def load_totals(session: Session) -> Totals:
    rows = session.scalars(select(CounterRow))
    return defaultdict(float, {(row.name, row.subject): row.total for row in rows})
