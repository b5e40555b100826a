"""Step 3 of 5 from camera to alert: score a live window with the video or the audio model.

Previous step: `upstander_cameras/monitor.py` enqueues each window that contains motion.
Next step: `upstander_fusion/incidents/live.py` fuses the evidence and opens an incident.

The video service scores a window first. If the window has audio, the audio service then runs the
same code with its own model.
"""

from upstander_core.media.clip import Clip, InMemoryFile
from upstander_core.queue import windows
from upstander_core.queue.windows import LiveWindow
from upstander_core.runtime.backend import Backend
from upstander_core.runtime.scorer import SpanScorer
from upstander_core.runtime.window_service import WindowService
from upstander_core.schemas.messages import SpanEvidence


class WindowScoringService(WindowService):
    def __init__(self, backend: Backend, scorer: SpanScorer) -> None:
        super().__init__(backend, scorer.medium, scorer.slots)
        self._scorer = scorer

    def run_task(self, window: LiveWindow) -> None:
        evidence = self._score_window(window)
        medium = self._scorer.medium
        with self.backend.database.begin_write() as session:
            next_service = windows.advance_window_stage(session, window, medium, evidence)
        self.backend.broker.wake_service(next_service)

    def _score_window(self, window: LiveWindow) -> SpanEvidence:
        """Score `window` like an uploaded clip that has a single span."""
        clip = Clip(InMemoryFile(window.clip), self.backend.settings.limits)
        plan = self._scorer.plan_clip(clip)
        spans = plan.get_spans(self._scorer.medium)
        if not spans:
            return SpanEvidence(failure=plan.failure)
        return self._scorer.score_span(clip, spans[0], urgent=True)
