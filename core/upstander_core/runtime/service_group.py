"""Runs several services in one worker, each with its own slots."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from upstander_core.runtime.worker import Service, Task


@dataclass(frozen=True, slots=True)
class ScheduledTask:
    """A task, together with the service that claimed it."""

    service: Service[Any]
    task: Task

    @property
    def analysis_id(self) -> str | None:
        return self.task.analysis_id


class ServiceGroup:
    """Combines independent services: one whose slots are all busy does not delay the others."""

    def __init__(self, *services: Service[Any]) -> None:
        self.services = services
        self.slots = sum(service.slots for service in services)

    def claim_task(self, running: Collection[ScheduledTask]) -> ScheduledTask | None:
        for service in self.services:
            tasks = select_service_tasks(service, running)
            if len(tasks) < service.slots and (task := service.claim_task(tasks)):
                return ScheduledTask(service, task)
        return None

    def run_task(self, scheduled: ScheduledTask) -> None:
        scheduled.service.run_task(scheduled.task)

    def renew_leases(self, running: Collection[ScheduledTask]) -> None:
        for service in self.services:
            service.renew_leases(select_service_tasks(service, running))

    def release_leases(self, unfinished: Collection[ScheduledTask]) -> None:
        for service in self.services:
            service.release_leases(select_service_tasks(service, unfinished))


def select_service_tasks(
    service: Service[Any], scheduled_tasks: Collection[ScheduledTask]
) -> list[Task]:
    return [scheduled.task for scheduled in scheduled_tasks if scheduled.service is service]
