"""Assigns continuous times to packets, even if the file's timestamps are missing or jump."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Stream

from upstander_core.media.clip import Clip
from upstander_core.media.container import open_container
from upstander_core.schemas.messages import SeekPoint, Span

# In formats that allow timestamp discontinuities, a larger forward gap is a clock reset rather
# than a pause in the recording. FFmpeg uses the same threshold.
_MAX_FORWARD_GAP_S = 10.0
# Frame reordering can decrease timestamps by this much without a clock reset.
_MAX_BACKWARD_GAP_S = 0.5


@dataclass(frozen=True, slots=True)
class TimedPacket:
    """A packet with its decode time and its presentation interval, corrected for clock resets."""

    packet: "av.Packet[Any]"
    decode_s: float
    start_s: float
    end_s: float
    seek_point: SeekPoint
    is_discontinuity: bool


def has_discontinuous_timestamps(container: InputContainer) -> bool:
    return bool(container.format.flags & (Flags.ts_discont | Flags.no_timestamps).value)  # type: ignore[operator]


class StreamClock:
    """The time of one stream, extrapolated across missing timestamps and clock resets."""

    def __init__(
        self, stream: Stream, seek_point: SeekPoint | None = None, max_gap_s: float | None = None
    ) -> None:
        self._time_base_s = float(stream.time_base or 0)
        self._max_gap_s = max_gap_s or (
            _MAX_FORWARD_GAP_S if has_discontinuous_timestamps(stream.container) else float("inf")  # type: ignore[arg-type]
        )
        self._state = seek_point or SeekPoint(0, offset_s=0.0, previous_s=0.0, step_s=0.04)

    def timestamp_packet(self, packet: "av.Packet[Any]") -> TimedPacket:
        """Compute the times of the stream's next packet, and advance the clock."""
        state = self._state
        is_first = state.packet_number == 0
        timestamp = packet.pts if packet.dts is None else packet.dts
        expected_s = state.previous_s + (0 if is_first else state.step_s)
        offset_s = state.offset_s
        decode_s = expected_s if timestamp is None else timestamp * self._time_base_s + offset_s
        gap_s = decode_s - state.previous_s
        is_discontinuity = not is_first and not -_MAX_BACKWARD_GAP_S <= gap_s <= self._max_gap_s
        if is_discontinuity:
            offset_s += expected_s - decode_s
            decode_s = expected_s
        step_s = (packet.duration or 0) * self._time_base_s or state.step_s
        self._state = SeekPoint(state.packet_number + 1, offset_s, decode_s, step_s)
        start_s = decode_s if packet.pts is None else packet.pts * self._time_base_s + offset_s
        seek_point = SeekPoint(
            state.packet_number,
            state.offset_s,
            state.previous_s,
            state.step_s,
            packet.pos,
            timestamp,
        )
        return TimedPacket(
            packet, decode_s, start_s, start_s + step_s, seek_point, is_discontinuity
        )


def demux_packets(container: InputContainer, streams: list[Stream]) -> Iterator["av.Packet[Any]"]:
    """Yield packets until the end of the file or unrecoverable corruption.

    Corruption raises no error: callers detect the missing interval.
    """
    # PyAV raises IndexError when it flushes a stream that first appeared in mid-file.
    with suppress(av.FFmpegError, IndexError):
        yield from (packet for packet in container.demux(streams) if packet.size)


@contextmanager
def open_span(clip: Clip, span: Span) -> Iterator[tuple[Stream, Iterator[TimedPacket]]]:
    """Provide the stream of `span` and its packets from `span.seek_point` on.

    The packets' timestamps are rewritten to be relative to the start of the recording.
    """
    for find_packets in (_seek_by_timestamp, _seek_by_packet_number):
        with open_container(clip) as container:
            stream = container.streams[span.stream_index]
            packets = find_packets(container, stream, span.seek_point)
            if packets is not None:
                yield stream, _rewrite_timestamps(packets, stream, span.seek_point)
                return


def _seek_by_timestamp(
    container: InputContainer, stream: Stream, seek_point: SeekPoint
) -> Iterator["av.Packet[Any]"] | None:
    """Seek with FFmpeg, which is often inaccurate. Return None unless the exact packet is found."""
    if seek_point.packet_number == 0:
        return demux_packets(container, [stream])
    if seek_point.timestamp is None or seek_point.position_bytes is None:
        return None
    try:
        container.seek(seek_point.timestamp - round(1 / (stream.time_base or 1)), stream=stream)
    except av.FFmpegError:
        return None
    packets = demux_packets(container, [stream])
    for packet in packets:
        has_timestamp = seek_point.timestamp in (packet.dts, packet.pts)
        if packet.pos == seek_point.position_bytes and has_timestamp:
            return itertools.chain([packet], packets)
        if (packet.pos or 0) > seek_point.position_bytes:
            break
    return None


def _seek_by_packet_number(
    container: InputContainer, stream: Stream, seek_point: SeekPoint
) -> Iterator["av.Packet[Any]"]:
    """Demux from the start of the file and skip packets, which is slow but exact."""
    return itertools.islice(demux_packets(container, [stream]), seek_point.packet_number, None)


def _rewrite_timestamps(
    packets: Iterator["av.Packet[Any]"], stream: Stream, seek_point: SeekPoint
) -> Iterator[TimedPacket]:
    clock, time_base_s = StreamClock(stream, seek_point), float(stream.time_base or 1)
    for packet in packets:
        timed_packet = clock.timestamp_packet(packet)
        packet.pts = packet.dts = round(timed_packet.start_s / time_base_s)
        yield timed_packet
