"""Saves CPU time on a static scene by decoding only its keyframes.

The packets between keyframes are buffered, and are decoded if two consecutive keyframes differ.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import av
import numpy as np
from av import VideoCodecContext, VideoFrame
from av.video.frame import PictureType

from upstander_core.media.resampling import TimedFrame
from upstander_core.media.windows import WINDOW_S

# Waiting longer than one window for the next keyframe would delay an alert.
_MAX_KEYFRAME_INTERVAL_S = 1.05 * WINDOW_S
_REPEAT_INTERVAL_S = WINDOW_S / 4


class KeyframeSkipDecoder:
    """Skips non-keyframes only while the caller keeps `is_scene_static` set to True."""

    def __init__(
        self, codec: VideoCodecContext, are_similar: Callable[[VideoFrame, VideoFrame], bool]
    ) -> None:
        self.is_scene_static = False
        self._codec, self._are_similar = codec, are_similar
        self._last_keyframe: TimedFrame | None = None
        # While skipping, this holds the last keyframe's packet and all later ones.
        self._buffered_packets: list[tuple[float, av.Packet[Any]]] = []

    def decode_packet(self, time_s: float, packet: "av.Packet[Any]") -> Iterator[TimedFrame]:
        """Yield the frames that `packet` makes available, in order.

        Skipped frames are replaced by repetitions of the keyframe before them.
        """
        if not (self._buffered_packets and self._last_keyframe):
            yield from self._decode_all_frames(time_s, packet)
            return
        keyframe_s, keyframe = self._last_keyframe
        self._buffered_packets.append((time_s, packet))
        if packet.is_keyframe:
            self._codec.flush_buffers()
            frames = self._try_decode(packet)
            if frames and self._can_skip_after(time_s, frames[0]):
                self._last_keyframe = time_s, frames[0]
                self._buffered_packets = [(time_s, packet)]
                repeat_times_s = np.arange(
                    keyframe_s + _REPEAT_INTERVAL_S, time_s, _REPEAT_INTERVAL_S
                ).tolist()
                yield from ((repeat_s, keyframe) for repeat_s in repeat_times_s)
                yield time_s, frames[0]
                return
        if packet.is_keyframe or time_s - keyframe_s > _MAX_KEYFRAME_INTERVAL_S:
            yield from self._decode_buffered_packets()

    def _decode_all_frames(self, time_s: float, packet: "av.Packet[Any]") -> Iterator[TimedFrame]:
        for frame in self._try_decode(packet):
            if packet.is_keyframe:
                can_skip = self._can_skip_after(time_s, frame)
                self._buffered_packets = [(time_s, packet)] if can_skip else []
                self._last_keyframe = time_s, frame
            yield time_s, frame

    def _can_skip_after(self, time_s: float, keyframe: VideoFrame) -> bool:
        """Return True if `keyframe` is self-contained and resembles a recent previous keyframe."""
        # With B-frames or periodic intra refresh, a keyframe cannot be decoded on its own.
        is_self_contained = keyframe.pict_type == PictureType.I and not self._codec.has_b_frames
        if not (self.is_scene_static and is_self_contained and self._last_keyframe):
            return False
        previous_s, previous_keyframe = self._last_keyframe
        is_recent = time_s - previous_s <= _MAX_KEYFRAME_INTERVAL_S
        return is_recent and self._are_similar(previous_keyframe, keyframe)

    def _decode_buffered_packets(self) -> Iterator[TimedFrame]:
        (_, keyframe_packet), *skipped_packets = self._buffered_packets
        self._buffered_packets, self._last_keyframe = [], None
        self._codec.flush_buffers()
        self._try_decode(keyframe_packet)
        for time_s, packet in skipped_packets:
            yield from self._decode_all_frames(time_s, packet)

    def _try_decode(self, packet: "av.Packet[Any]") -> list[VideoFrame]:
        with suppress(av.FFmpegError):  # Decoding recovers at the next keyframe.
            return self._codec.decode(packet)
        return []
