"""Runs a service's tasks concurrently, one thread per slot, so that a slow task blocks no other."""

import logging
import math
import os
import threading
import time
import uuid
from collections.abc import Collection, Hashable
from typing import Generic, Protocol, TypeVar

from upstander_core.db import heartbeats
from upstander_core.runtime.backend import Backend
from upstander_core.runtime.logs import bind_analysis_id
from upstander_core.runtime.periodic import call_and_log_errors
from upstander_core.schemas.messages import ServiceName

# A thread cannot be killed, so a task that runs this long ends the process, which is restarted.
_STUCK_TIMEOUT_S = 1800

logger = logging.getLogger(__name__)


class Task(Hashable, Protocol):
    @property
    def analysis_id(self) -> str | None: ...


TaskT = TypeVar("TaskT", bound=Task)


class Service(Protocol[TaskT]):
    """A source of tasks. `slots` is the maximum number that run concurrently."""

    slots: int

    def claim_task(self, running: Collection[TaskT], /) -> TaskT | None:
        """Claim the next task, or return None if no task can start now."""

    def run_task(self, task: TaskT, /) -> None:
        """Run `task` and store its result. The worker calls this in a new thread."""

    def renew_leases(self, running: Collection[TaskT], /) -> None:
        """Extend the leases of `running`. The worker calls this at every heartbeat."""

    def release_leases(self, unfinished: Collection[TaskT], /) -> None:
        """Release `unfinished` at shutdown, so that another worker can claim them immediately."""


class Worker(Generic[TaskT]):
    """Claims and runs the tasks of `service`.

    Set `has_endless_tasks` if tasks run until they are stopped, as camera monitors do. Such tasks
    have no timeout, and shutdown does not wait for them.
    """

    def __init__(
        self,
        name: ServiceName,
        service: Service[TaskT],
        backend: Backend,
        has_endless_tasks: bool = False,
    ) -> None:
        self._name, self._service, self._backend = name, service, backend
        self._has_endless_tasks = has_endless_tasks
        self._worker_id = uuid.uuid4().hex
        self._claim_lock, self._heartbeat_lock = threading.Lock(), threading.Lock()
        self._start_times: dict[TaskT, float] = {}
        self._stop_requested_at: float | None = None

    def fill_slots(self) -> None:
        """Claim and start tasks until all slots are busy or no task is claimable."""
        with self._claim_lock:
            while len(self._start_times) < self._service.slots and not self._stop_requested_at:
                task = self._service.claim_task(self._start_times.keys())
                if task is None:
                    return
                self._start_times[task] = time.monotonic()
                threading.Thread(target=self._run_task, args=[task], daemon=True).start()

    def send_heartbeat(self) -> None:
        """Renew the leases, record the heartbeat and flush the metrics. Exit if a task is stuck."""
        running = self._start_times.copy()
        if self.is_stuck() and not self._has_endless_tasks:
            logger.critical("A task has been stuck for %d s; exiting", _STUCK_TIMEOUT_S)
            os._exit(1)
        with self._heartbeat_lock:
            self._service.renew_leases(running.keys())
            with self._backend.database.begin_write() as session:
                heartbeats.record_heartbeat(session, self._worker_id, self._name)
                self._backend.metrics.flush_counters(session)

    def is_stuck(self) -> bool:
        """Return whether a task has run for `_STUCK_TIMEOUT_S` since the last outage."""
        oldest_start = min(self._start_times.copy().values(), default=math.inf)
        timeout_start = max(oldest_start, self._backend.outages.last_retry_at)
        return time.monotonic() - timeout_start > _STUCK_TIMEOUT_S

    def stop_claiming(self) -> None:
        self._stop_requested_at = self._stop_requested_at or time.monotonic()

    def drain_tasks(self) -> None:
        """Wait up to `drain_s` for running tasks and release the rest. The caller must exit."""
        self.stop_claiming()
        deadline = (self._stop_requested_at or 0) + self._backend.settings.drain_s
        with self._claim_lock:
            logger.info("Stopping; running tasks: %d", len(self._start_times))
        while self._start_times and time.monotonic() < deadline and not self._has_endless_tasks:
            time.sleep(0.05)
        # The lock is never released: another heartbeat would renew the leases and report this
        # worker as alive.
        self._heartbeat_lock.acquire()
        self._service.release_leases(self._start_times.copy().keys())
        with self._backend.database.begin_write() as session:
            heartbeats.delete_heartbeat(session, self._worker_id)
            self._backend.metrics.flush_counters(session)

    def _run_task(self, task: TaskT) -> None:
        with bind_analysis_id(task.analysis_id):
            call_and_log_errors(lambda: self._service.run_task(task))
        with self._claim_lock:
            del self._start_times[task]
        call_and_log_errors(self.fill_slots)
