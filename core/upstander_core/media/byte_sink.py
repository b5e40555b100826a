"""An in-memory output file that can be drained while it is being written."""

import io
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class ByteSink(io.RawIOBase):
    """A non-seekable file, so that a writer never returns to bytes that were already drained."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def writable(self) -> bool:
        return True

    def write(self, data: "ReadableBuffer") -> int:
        self._buffer += data
        return memoryview(data).nbytes

    def drain_bytes(self) -> bytes:
        """Return and discard the bytes written since the last call."""
        data, self._buffer = bytes(self._buffer), bytearray()
        return data
