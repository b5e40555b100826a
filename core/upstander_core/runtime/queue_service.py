"""Base classes for the services that claim their tasks from a LeaseQueue."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from sqlalchemy.orm import Session

from upstander_core.queue.lease_queue import Lease, LeaseQueue
from upstander_core.runtime.backend import Backend
from upstander_core.runtime.worker import Task, TaskT
from upstander_core.schemas.messages import ServiceName


class LeasedTask(Task, Protocol):
    @property
    def lease(self) -> Lease: ...


LeasedTaskT = TypeVar("LeasedTaskT", bound=LeasedTask)


class QueueService(ABC, Generic[TaskT]):
    """Claims each task in its own transaction.

    By default leases are neither renewed nor released, which suits tasks shorter than a lease.
    """

    def __init__(self, backend: Backend, name: ServiceName, slots: int) -> None:
        self.backend, self.name, self.slots = backend, name, slots

    @abstractmethod
    def claim_from_queue(self, session: Session, running: Collection[TaskT]) -> TaskT | None:
        """Claim the next task in `session`, given the tasks that this worker is running."""

    def claim_task(self, running: Collection[TaskT]) -> TaskT | None:
        with self.backend.database.begin_write() as session:
            return self.claim_from_queue(session, running)

    def renew_leases(self, running: Collection[TaskT]) -> None:
        pass

    def release_leases(self, unfinished: Collection[TaskT]) -> None:
        pass


class RenewingQueueService(QueueService[LeasedTaskT]):
    """Also renews its leases on `queue` at every heartbeat, and releases them at shutdown."""

    queue: ClassVar[LeaseQueue[Any]]

    def renew_leases(self, running: Collection[LeasedTaskT]) -> None:
        if running:
            with self.backend.database.begin_write() as session:
                self.queue.renew_leases(session, [task.lease for task in running])

    def release_leases(self, unfinished: Collection[LeasedTaskT]) -> None:
        if unfinished:
            with self.backend.database.begin_write() as session:
                self.queue.release_leases(session, [task.lease for task in unfinished])
            self.backend.broker.wake_service(self.name)
