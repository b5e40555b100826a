"""The depth and age of each service's queue, from SQL. The broker carries only wake-up messages."""

import time
from dataclasses import dataclass
from typing import Any, get_args

from sqlalchemy import Select, case, func, select
from sqlalchemy.orm import Session

from upstander_core.db.tables import AnalysisRow, DeliveryRow, IncidentRow, JobRow, PreviewRow
from upstander_core.queue.previews import PREVIEW_QUEUE
from upstander_core.schemas.analysis import OPEN_STATUSES
from upstander_core.schemas.incident import UNFINISHED_FOOTAGE
from upstander_core.schemas.messages import QueueName


@dataclass(frozen=True, slots=True)
class QueueStats:
    """The number of pending and running tasks, and how long the oldest has been due.

    A span is due at the time when playback from the moment of upload would reach it.
    """

    depth: int = 0
    age_s: float = 0.0


def count_open_analyses(session: Session) -> int:
    query = select(func.count()).where(AnalysisRow.status.in_(OPEN_STATUSES))
    return session.execute(query).scalar_one()


def get_queue_stats(session: Session) -> dict[str, QueueStats]:
    """Return the statistics of each service that has a task queue."""
    now = time.time()
    job_query = select(JobRow.service, func.count(), func.min(JobRow.due_at)).where(~JobRow.done)
    # The `created_at` of an escalation is the future time at which it becomes due.
    delivery_query = select(func.count(), func.min(DeliveryRow.created_at)).where(
        DeliveryRow.next_attempt_at.is_not(None), DeliveryRow.created_at <= now
    )
    preview_query = select(func.count(), func.min(PreviewRow.changed_at)).where(
        PREVIEW_QUEUE.claim_filter
    )
    backlogs = [
        *session.execute(job_query.group_by(JobRow.service)),
        ("alerts", *session.execute(delivery_query).one()),
        ("recordings", *session.execute(_build_clip_query()).one()),
        ("recordings", *session.execute(preview_query).one()),
    ]
    stats = dict.fromkeys((*get_args(QueueName), "recordings"), QueueStats())
    for service, depth, oldest_due_at in backlogs:
        if depth:
            total = stats[service]
            stats[service] = QueueStats(total.depth + depth, max(total.age_s, now - oldest_due_at))
    return stats


def _build_clip_query() -> Select[int, Any]:
    """Count first clips, due when an incident opens, and final clips, due when it closes."""
    due_at = case(
        (IncidentRow.cut_until.is_(None), IncidentRow.created_at), else_=IncidentRow.closed_at
    )
    return select(func.count(due_at), func.min(due_at)).where(
        IncidentRow.footage.in_(UNFINISHED_FOOTAGE)
    )
