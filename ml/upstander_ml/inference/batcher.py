"""Collects the proposals of all spans in progress into batches for a single detector."""

import math
import queue
import threading
import time
from concurrent.futures import Future
from typing import Generic, TypeVar

from upstander_core.media.arrays import FloatArray
from upstander_ml.inference.detector import Detector

_Inputs = TypeVar("_Inputs")
_Request = tuple[_Inputs, Future[FloatArray]]

# For this long after an urgent batch, more urgent inputs are expected.
_URGENT_PERIOD_S = 5.0


class Batcher(Generic[_Inputs]):
    """Runs the detector on a background thread.

    It never waits for a batch to fill: a batch is the inputs that arrived during the previous one.
    """

    def __init__(self, detector: Detector[_Inputs]) -> None:
        self._detector = detector
        # The queues are bounded, so that decoding cannot outrun the detector and exhaust memory.
        self._urgent_queue = queue.Queue[_Request[_Inputs]](detector.batch_size)
        self._low_priority_queue = queue.Queue[_Request[_Inputs]](detector.batch_size)
        self._wake_event = threading.Event()
        self._is_closed = False
        self._last_urgent_at = -math.inf
        self._thread = threading.Thread(target=self._run_until_closed, daemon=True)
        self._thread.start()

    def submit_inputs(self, inputs: _Inputs, urgent: bool = False) -> Future[FloatArray]:
        """Enqueue one proposal's inputs. Urgent inputs run first, in separate batches."""
        future: Future[FloatArray] = Future()
        (self._urgent_queue if urgent else self._low_priority_queue).put((inputs, future))
        self._wake_event.set()
        return future

    def close(self) -> None:
        """Process the queued inputs and stop the thread. Call it after the last submission."""
        self._is_closed = True
        self._wake_event.set()
        self._thread.join()

    def _run_until_closed(self) -> None:
        while True:
            self._wake_event.clear()
            was_closed = self._is_closed
            if batch := self._dequeue_batch():
                self._run_batch(batch)
            elif was_closed:
                return
            else:
                self._wake_event.wait()

    def _dequeue_batch(self) -> list[_Request[_Inputs]]:
        if count := self._urgent_queue.qsize():
            self._last_urgent_at = time.monotonic()
            return [self._urgent_queue.get() for _ in range(count)]
        count = self._low_priority_queue.qsize()
        if time.monotonic() < self._last_urgent_at + _URGENT_PERIOD_S:
            # The next urgent input must wait for this batch, so the batch is kept small.
            count = min(count, math.ceil(self._detector.batch_size / 4))
        return [self._low_priority_queue.get() for _ in range(count)]

    def _run_batch(self, batch: list[_Request[_Inputs]]) -> None:
        try:
            batch_features = self._detector.compute_features([inputs for inputs, _ in batch])
        except Exception as error:
            for _, future in batch:
                future.set_exception(error)
        else:
            for (_, future), features in zip(batch, batch_features, strict=True):
                future.set_result(features)
