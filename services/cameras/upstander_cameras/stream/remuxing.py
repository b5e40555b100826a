"""Copies encoded packets into an in-memory NUT container."""

from typing import Any

import av
from av.container import OutputContainer
from av.stream import Stream
from av.video import VideoStream

from upstander_core.media.byte_sink import ByteSink
from upstander_core.media.encoding import TIME_BASE


def open_nut_container(sink: ByteSink) -> OutputContainer:
    """Open a container for writing. The NUT format supports every codec that cameras send."""
    options = {"flush_packets": "1", "max_interleave_delta": "200000", "write_index": "0"}
    return av.open(sink, "w", "nut", container_options=options)


def add_copy_stream(container: OutputContainer, original: Stream) -> Stream:
    copy = container.add_stream_from_template(original, opaque=True)
    if isinstance(copy, VideoStream) and isinstance(original, VideoStream):
        # The frame size may have become known, or have changed, since the stream was opened.
        copy.width, copy.height = original.width, original.height
    return copy


def mux_packet_copy(stream: Stream, packet: "av.Packet[Any]", time_s: float) -> None:
    copy: av.Packet[Any] = av.Packet(bytes(packet))
    copy.stream, copy.time_base, copy.is_keyframe = stream, TIME_BASE, packet.is_keyframe
    copy.pts = copy.dts = round(time_s / TIME_BASE)
    stream.container.mux_one(copy)  # type: ignore[attr-defined]
