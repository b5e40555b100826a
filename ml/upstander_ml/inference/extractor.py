"""Splits a clip into spans, and extracts the features of each span's windows."""

import logging
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from tenacity import retry, retry_if_result, stop_after_attempt

from upstander_core.media.arrays import FloatArray
from upstander_core.media.clip import Clip
from upstander_core.media.decoder_pool import DecoderPool
from upstander_core.media.plan import read_plan
from upstander_core.schemas.errors import MediaError
from upstander_core.schemas.messages import Failure, Interval, Plan, Span
from upstander_ml.inference.batcher import Batcher
from upstander_ml.inference.detector import AnyDetector, Reader
from upstander_ml.proposals.observations import Observation, Proposal, SpanFeatures

_Source = TypeVar("_Source")
_Target = TypeVar("_Target")

logger = logging.getLogger(__name__)


def _is_decoder_crash(result: Plan | SpanFeatures) -> bool:
    return result.failure is not None and result.failure.code == "decoder_crashed"


# A crash does not prove that the clip is faulty: the decoder may have been killed externally, or
# because another clip exhausted the memory. After a second crash, the failed result is returned.
_retry_on_decoder_crash = retry(
    retry=retry_if_result(_is_decoder_crash),
    stop=stop_after_attempt(2),
    before_sleep=lambda _: logger.warning("The decoder crashed; retrying with a new process"),
    retry_error_callback=lambda state: state.outcome and state.outcome.result(),
)


@_retry_on_decoder_crash
def plan_clip(decoders: DecoderPool, clip: Clip) -> Plan:
    """Return the clip's spans, or a plan with `failure` set if the clip cannot be read."""
    try:
        with decoders.borrow_decoder() as decoder:
            (plan,) = decoder.run_reader(read_plan, clip)
    except MediaError as error:
        return Plan(failure=Failure(error.code, error.message))
    return plan


class Extractor:
    """Decodes spans and runs a detector on them. Spans from concurrent threads share batches."""

    def __init__(self, detector: AnyDetector, decoders: DecoderPool) -> None:
        self._detector, self._decoders = detector, decoders
        self._batcher = Batcher(detector)

    def extract_features(
        self, clip: Clip, span: Span, augmented: bool = False, urgent: bool = False
    ) -> SpanFeatures:
        """Return the span's features. A decoding error sets `failure` instead of being raised."""
        reader = self._detector.read_augmented if augmented else self._detector.read_proposals
        if reader is None:
            return SpanFeatures()
        return self._extract_span(reader, clip, span, urgent)

    def close(self) -> None:
        self._batcher.close()

    @_retry_on_decoder_crash
    def _extract_span(
        self, reader: Reader[Any], clip: Clip, span: Span, urgent: bool
    ) -> SpanFeatures:
        submit_inputs = partial(self._batcher.submit_inputs, urgent=urgent)
        pending_windows: list[Observation[Future[FloatArray]]] = []
        lost_intervals, failure = [], None
        try:
            with self._decoders.borrow_decoder() as decoder:
                for item in decoder.run_reader(reader, clip, span):
                    if isinstance(item, Interval):
                        lost_intervals.append(item)
                    else:
                        pending_windows.append(_map_inputs(submit_inputs, item))
        except MediaError as error:
            failure = Failure(error.code, error.message)
            failed_at_s = pending_windows[-1].interval.end_s if pending_windows else span.start_s
            lost_intervals.append(Interval(failed_at_s, span.end_s))
        windows = tuple(_map_inputs(Future.result, window) for window in pending_windows)
        return SpanFeatures(windows, tuple(lost_intervals), failure)


def _map_inputs(
    function: Callable[[_Source], _Target], window: Observation[_Source]
) -> Observation[_Target]:
    """Return a copy of `window` with `function` applied to the inputs of each proposal."""
    proposals = tuple(
        Proposal(function(proposal.inputs), proposal.box) for proposal in window.proposals
    )
    return Observation(window.interval, proposals, window.voice, window.visibility_fault)
