"""Extracts the features of local files in one process, with the same code as the services."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, as_completed, wait
from dataclasses import dataclass
from pathlib import Path

from upstander_core.config.settings import Settings
from upstander_core.media.clip import Clip
from upstander_core.media.decoder_pool import DecoderPool
from upstander_core.schemas.messages import Failure, Medium, Plan, Span
from upstander_ml.inference.extractor import Extractor, plan_clip
from upstander_ml.inference.models import Detectors, load_detectors
from upstander_ml.proposals.observations import SpanFeatures

ProgressCallback = Callable[[float], object]


@dataclass(frozen=True, slots=True)
class ClipFeatures:
    plan: Plan
    spans: dict[Medium, list[SpanFeatures]]

    @property
    def failures(self) -> list[Failure]:
        span_failures = (span.failure for spans in self.spans.values() for span in spans)
        return [failure for failure in (self.plan.failure, *span_failures) if failure]


@dataclass(frozen=True, slots=True)
class _ExtractionJob:
    path: Path
    augmented: bool
    on_progress: ProgressCallback
    cancel_event: threading.Event


class Pipeline:
    def __init__(self, detectors: Detectors, settings: Settings) -> None:
        loaded_detectors = load_detectors(detectors, settings)
        self._limits = settings.limits
        self._decoders = DecoderPool(settings.decode_timeout_s)
        self._extractors = {
            medium: Extractor(detector, self._decoders)
            for medium, detector in loaded_detectors.items()
        }
        # There are more threads than decoders, because a thread also waits for the detector.
        self._thread_count = 2 * self._decoders.size
        self._clip_executor = ThreadPoolExecutor(self._thread_count)
        self._span_executor = ThreadPoolExecutor(self._thread_count)

    def extract_features(
        self,
        paths: Iterable[Path],
        augmented: bool = False,
        on_progress: ProgressCallback | None = None,
    ) -> Iterator[ClipFeatures]:
        """Yield the features of each file in input order, while processing a few files ahead.

        `on_progress` receives each completed fraction of a file. One file's fractions sum to 1.
        """
        pending: deque[Future[ClipFeatures]] = deque()
        cancel_event = threading.Event()
        try:
            for path in paths:
                job = _ExtractionJob(path, augmented, on_progress or _ignore_progress, cancel_event)
                pending.append(self._clip_executor.submit(self._extract_clip, job))
                if len(pending) > 2 * self._thread_count:
                    yield _wait_for_result(pending.popleft())
            while pending:
                yield _wait_for_result(pending.popleft())
        finally:
            # After Ctrl-C, Python would otherwise process every queued span before it exits.
            cancel_event.set()

    def close(self) -> None:
        self._clip_executor.shutdown(wait=False, cancel_futures=True)
        # This makes queued spans fail immediately. Cancelling them would block `as_completed`.
        self._decoders.close()
        self._span_executor.shutdown()
        for extractor in self._extractors.values():
            extractor.close()

    def _extract_clip(self, job: _ExtractionJob) -> ClipFeatures:
        clip = Clip(job.path.absolute(), self._limits)
        plan = plan_clip(self._decoders, clip)

        def extract_span(extractor: Extractor, span: Span) -> SpanFeatures:
            if job.cancel_event.is_set():
                raise CancelledError
            return extractor.extract_features(clip, span, job.augmented)

        futures_by_medium = {
            medium: [
                self._span_executor.submit(extract_span, extractor, span)
                for span in plan.get_spans(medium)
            ]
            for medium, extractor in self._extractors.items()
        }
        all_futures = [future for futures in futures_by_medium.values() for future in futures]
        for future in as_completed(all_futures):
            future.result()
            job.on_progress(1 / len(all_futures))
        if not all_futures:
            job.on_progress(1)
        spans = {
            medium: [future.result() for future in futures]
            for medium, futures in futures_by_medium.items()
        }
        return ClipFeatures(plan, spans)


def _wait_for_result(future: Future[ClipFeatures]) -> ClipFeatures:
    # If SIGINT is delivered to another thread, KeyboardInterrupt is raised only when this thread
    # wakes up. It therefore polls instead of blocking.
    while not future.done():
        wait([future], timeout=0.2)
    return future.result()


def _ignore_progress(_: float) -> None:
    pass
