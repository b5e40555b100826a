"""A pool of decoder processes for use by several threads."""

import queue
from collections.abc import Iterator
from contextlib import contextmanager

from joblib import cpu_count

from upstander_core.media.decoder import Decoder


def get_default_decoder_count() -> int:
    """Return the core count plus one, so that one hung decoder does not block other files."""
    return min(cpu_count(), 15) + 1


class DecoderPool:
    def __init__(self, timeout_s: float, size: int | None = None) -> None:
        self.size = size or get_default_decoder_count()
        self._decoders = [Decoder(timeout_s) for _ in range(self.size)]
        # Last in, first out: a decoder starts its process only when all started ones are busy.
        self._idle_decoders: queue.LifoQueue[Decoder] = queue.LifoQueue()
        for decoder in self._decoders:
            self._idle_decoders.put(decoder)

    @contextmanager
    def borrow_decoder(self) -> Iterator[Decoder]:
        decoder = self._idle_decoders.get()
        try:
            yield decoder
        finally:
            self._idle_decoders.put(decoder)

    def close(self) -> None:
        for decoder in self._decoders:
            decoder.close()
