from upstander_core.runtime.priority import PriorityScheduler


class InMemoryService:
    slots = 2

    def __init__(self, *tasks):
        self.tasks = list(tasks)

    def claim_task(self, running):
        return self.tasks.pop() if self.tasks else None


def test_live_tasks_have_priority_and_their_own_slots():
    live_service, upload_service = InMemoryService(), InMemoryService(*["upload"] * 5)
    scheduler, running = PriorityScheduler(live_service, upload_service), []

    def fill_slots():
        while scheduled := scheduler.claim_task(running):
            running.append(scheduled)
        return [scheduled.task for scheduled in running]

    assert fill_slots() == ["upload"] * 2
    live_service.tasks = ["live"] * 3
    assert fill_slots() == ["upload", "upload", "live", "live"]
    del running[:2]
    assert fill_slots() == ["live", "live"]
