"""The worker process of the video and audio services, which differ only in their model."""

from collections.abc import Callable

from upstander_core.config.settings import Settings
from upstander_core.runtime.backend import Backend
from upstander_core.runtime.priority import PriorityScheduler
from upstander_core.runtime.process import run_worker
from upstander_core.runtime.scorer import SpanScorer
from upstander_core.runtime.span_scoring import SpanScoringService
from upstander_core.runtime.window_scoring import WindowScoringService
from upstander_core.schemas.messages import Medium


def run_scoring_worker(medium: Medium, load_scorer: Callable[[Settings], SpanScorer]) -> None:
    """Score live windows and upload spans with one shared model. Live windows have priority."""

    def create_service(backend: Backend) -> PriorityScheduler:
        scorer = load_scorer(backend.settings)
        return PriorityScheduler(
            WindowScoringService(backend, scorer), SpanScoringService(backend, scorer)
        )

    run_worker(medium, create_service)
