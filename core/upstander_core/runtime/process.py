"""The lifecycle of a worker process: startup, the Celery consumer and graceful shutdown."""

import logging
import os
import threading
from collections.abc import Callable
from functools import partial
from typing import NoReturn

from celery import Celery
from celery.signals import worker_shutting_down

from upstander_core.db import heartbeats, schema
from upstander_core.queue.broker import WAKE_TASK
from upstander_core.runtime.backend import Backend
from upstander_core.runtime.periodic import call_and_log_errors, start_periodic_task
from upstander_core.runtime.probes import Probes
from upstander_core.runtime.startup import start_service_process
from upstander_core.runtime.worker import Service, TaskT, Worker
from upstander_core.schemas import wire
from upstander_core.schemas.messages import ServiceName, Wake

logger = logging.getLogger(__name__)


def run_worker(
    name: ServiceName,
    create_service: Callable[[Backend], Service[TaskT]],
    has_endless_tasks: bool = False,
) -> None:
    """Run the service `name` until the process is stopped. See `Worker` for `has_endless_tasks`."""
    with start_service_process(name) as settings:
        probes = Probes()
        probes.start_server(settings)
        if name == "audio" and not settings.audio_enabled:
            _run_disabled_service(probes)
        backend = Backend(settings)
        schema.wait_for_migration(backend.database)
        worker = Worker(name, create_service(backend), backend, has_endless_tasks)
    try:
        start_periodic_task(
            partial(probes.track_heartbeat, worker.send_heartbeat), heartbeats.INTERVAL_S
        )
        # The sweep finds tasks without a wake-up message: lost messages, expired leases, retries.
        start_periodic_task(worker.fill_slots, settings.sweep_interval_s)
        logger.info("Ready")
        _consume_wake_messages(backend.broker.app, name, worker)
    except SystemExit as exit_request:
        call_and_log_errors(worker.drain_tasks)
        # Released tasks are still running in their threads, and must neither finish nor crash.
        os._exit(1 if exit_request.code else 0)


def _consume_wake_messages(app: Celery, name: ServiceName, worker: Worker[TaskT]) -> NoReturn:
    @app.task(name=WAKE_TASK)
    def handle_wake_message(message: bytes) -> None:
        logger.debug("Woken for %s", wire.decode_message(Wake, message).analysis_id)
        call_and_log_errors(worker.fill_slots)

    worker_shutting_down.connect(lambda **_: worker.stop_claiming(), weak=False)
    # The task only starts threads, so Celery needs no pool, and never forks a loaded model.
    options = "--pool=solo --loglevel=warning --without-gossip --without-mingle --without-heartbeat"
    app.worker_main(["--quiet", "worker", f"--queues={name}", *options.split()])
    raise SystemExit


def _run_disabled_service(probes: Probes) -> None:
    """Serve only the probes, because a container that exits is restarted indefinitely."""
    logger.info("This service is switched off")
    start_periodic_task(partial(probes.track_heartbeat, lambda: None), heartbeats.INTERVAL_S)
    threading.Event().wait()
