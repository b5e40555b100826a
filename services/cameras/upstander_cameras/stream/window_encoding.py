"""Encodes a window as a short clip, which the video and audio services score like an upload."""

from collections.abc import Sequence
from typing import Any

import av

from upstander_cameras.stream.remuxing import add_copy_stream, mux_packet_copy, open_nut_container
from upstander_core.media.byte_sink import ByteSink
from upstander_core.media.encoding import add_h264_stream, encode_frames
from upstander_core.media.rotation import ROTATION_TAG
from upstander_core.media.shots import Frame
from upstander_core.media.windows import WINDOW_S

# These options favour encoding speed and fidelity over file size.
_H264_OPTIONS = {"preset": "ultrafast", "crf": "20", "threads": "1"}

TimedAudioPacket = tuple[float, "av.Packet[Any]"]


def encode_window(
    start_s: float,
    frames: Sequence[Frame],
    audio_packets: Sequence[TimedAudioPacket],
    rotation: int = 0,
) -> bytes:
    """Return a NUT file of `frames` as H.264 and a copy of `audio_packets`, starting at time 0."""
    with open_nut_container(sink := ByteSink()) as container:
        # The frame rate determines the duration of the last frame, and so the clip's duration.
        video = add_h264_stream(container, frames[0].rgb, len(frames) / WINDOW_S, _H264_OPTIONS)
        video.metadata[ROTATION_TAG] = str(rotation)
        if audio_packets:
            audio = add_copy_stream(container, audio_packets[0][1].stream)
        timed_images = ((frame.time_s - start_s, frame.rgb) for frame in frames)
        for _, packets in encode_frames(video, timed_images):
            container.mux(packets)
        for time_s, packet in audio_packets:
            mux_packet_copy(audio, packet, time_s - start_s)
    return sink.drain_bytes()
