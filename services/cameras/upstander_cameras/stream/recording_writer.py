"""Remuxes a stream, without decoding, into recording files that stay readable if truncated."""

from collections.abc import Callable
from typing import Any

import av
from av.container import OutputContainer
from av.stream import Stream

from upstander_cameras.messages import RecordingChunk
from upstander_cameras.stream.remuxing import add_copy_stream, mux_packet_copy, open_nut_container
from upstander_core.media.byte_sink import ByteSink

_MIN_FILE_DURATION_S = 4.0
# This limit starts a new file even if the stream never flags a keyframe.
_MAX_FILE_SIZE_BYTES = 32 * 1024**2


class RecordingWriter:
    """Starts a new file at the first keyframe after `_MIN_FILE_DURATION_S`."""

    def __init__(self, streams: list[Stream], to_unix_time: Callable[[float], float]) -> None:
        self._input_streams, self._to_unix_time = streams, to_unix_time
        self._sink = ByteSink()
        self._chunks: list[RecordingChunk] = []
        self._container: OutputContainer | None = None
        self._output_streams: dict[int, Stream] = {}
        self._file_started_at = self._start_s = self._end_s = 0.0
        self._size_bytes = 0

    def write_packet(self, packet: "av.Packet[Any]", time_s: float) -> None:
        if packet.stream.type == "video":
            can_rotate = self._container is None or time_s - self._start_s >= _MIN_FILE_DURATION_S
            if (packet.is_keyframe and can_rotate) or self._size_bytes > _MAX_FILE_SIZE_BYTES:
                self._start_file(time_s)
            self._end_s = time_s
        if self._container and time_s >= self._start_s:
            output_stream = self._output_streams[packet.stream_index]
            mux_packet_copy(output_stream, packet, time_s - self._start_s)
            self._size_bytes += packet.size

    def drain_chunks(self) -> list[RecordingChunk]:
        """Return the data written since the last call, as one chunk per file."""
        self._flush_chunk()
        chunks, self._chunks = self._chunks, []
        return chunks

    def close(self) -> None:
        if self._container:
            self._container.close()
            self._flush_chunk()

    def _start_file(self, time_s: float) -> None:
        self.close()
        self._container = container = open_nut_container(self._sink)
        self._output_streams = {
            stream.index: add_copy_stream(container, stream) for stream in self._input_streams
        }
        self._start_s, self._file_started_at = time_s, self._to_unix_time(time_s)
        self._size_bytes = 0

    def _flush_chunk(self) -> None:
        if data := self._sink.drain_bytes():
            ended_at = self._file_started_at + self._end_s - self._start_s
            self._chunks.append(RecordingChunk(self._file_started_at, ended_at, data))
