"""The base class with which the video, audio and fusion services claim upload jobs."""

from collections.abc import Collection

from sqlalchemy.orm import Session

from upstander_core.queue import jobs
from upstander_core.queue.jobs import Job
from upstander_core.runtime.queue_service import RenewingQueueService


class JobService(RenewingQueueService[Job]):
    queue = jobs.JOB_QUEUE

    def claim_from_queue(self, session: Session, running: Collection[Job]) -> Job | None:
        # One slot never runs a long span, so that a short clip does not wait for one to finish.
        include_long = sum(job.is_long for job in running) < self.slots - 1
        return jobs.claim_job(session, self.name, running, include_long)
