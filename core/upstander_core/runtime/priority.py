"""Gives one service priority over the other services in the same worker."""

from collections.abc import Collection

from upstander_core.runtime.service_group import ScheduledTask, ServiceGroup, select_service_tasks


class PriorityScheduler(ServiceGroup):
    """While all slots of the first service are busy, the other services start no task."""

    def claim_task(self, running: Collection[ScheduledTask]) -> ScheduledTask | None:
        priority_service = self.services[0]
        if len(select_service_tasks(priority_service, running)) >= priority_service.slots:
            return None
        return super().claim_task(running)
