"""Checks that the gateway and the workers are running, and that their queues are not overdue."""

from collections.abc import Iterator

import httpx
from sqlalchemy.orm import Session

from upstander.doctor.finding import Finding
from upstander_core.config.settings import Settings
from upstander_core.db import heartbeats
from upstander_core.queue import backlog
from upstander_core.schemas.api import Problem

_MAX_QUEUE_AGE_S = 120


def check_gateway(settings: Settings) -> Finding:
    url = settings.local_url
    try:
        response = httpx.get(f"{url}/readyz", trust_env=False, timeout=30)
        error = (
            None if response.is_success else Problem.model_validate_json(response.content).detail
        )
    except httpx.TransportError:
        error = f"No server responds at {url}. Start the gateway, or pass its port with --port"
    except ValueError:
        error = f"The server at {url} is not an Upstander gateway"
    return Finding.from_error("gateway", error, ok_detail=f"Ready at {url}.")


def check_workers(session: Session, settings: Settings) -> Iterator[Finding]:
    worker_counts = heartbeats.count_live_workers(session)
    queue_stats = backlog.get_queue_stats(session)
    for service in heartbeats.list_expected_services(session, settings):
        queue = queue_stats.get(service, backlog.QueueStats())
        summary = f"{worker_counts[service]} running, {queue.depth} waiting"
        if not worker_counts[service]:
            advice = "Start the service, or read its log; check that the clocks are synchronised."
            yield Finding.from_error(service, f"No heartbeat; {queue.depth} waiting", advice)
        elif queue.age_s > _MAX_QUEUE_AGE_S:
            advice = "Check the webhooks." if service == "alerts" else "Add replicas or cores."
            detail = f"{summary}, the oldest for {queue.age_s:.0f} s. {advice}"
            yield Finding(check=service, status="warning", detail=detail)
        else:
            yield Finding(check=service, status="ok", detail=f"{summary}.")


def check_upload_queue(session: Session, settings: Settings) -> Finding:
    open_count = backlog.count_open_analyses(session)
    is_full = open_count >= settings.max_queued
    return Finding.from_error(
        "queue",
        f"{open_count} analyses are open, so uploads are rejected" if is_full else None,
        advice="Add replicas, or raise UPSTANDER_MAX_QUEUED.",
        ok_detail=f"{open_count} analyses are open, and the limit is {settings.max_queued}.",
    )
