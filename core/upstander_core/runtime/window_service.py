"""The base class with which the video, audio and fusion services claim live windows."""

from collections.abc import Collection

from sqlalchemy.orm import Session

from upstander_core.queue import windows
from upstander_core.queue.windows import LiveWindow
from upstander_core.runtime.queue_service import QueueService
from upstander_core.schemas.messages import QueueName


class WindowService(QueueService[LiveWindow]):
    name: QueueName

    def claim_from_queue(
        self, session: Session, running: Collection[LiveWindow]
    ) -> LiveWindow | None:
        window = windows.claim_window(session, self.name)
        # A window that outlasts its lease can be claimed again by the worker that is running it.
        if window and any(window.id == running_window.id for running_window in running):
            return None
        return window
