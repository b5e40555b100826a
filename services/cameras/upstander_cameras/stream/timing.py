"""Assigns monotonic stream times to a live stream's packets, and converts them to Unix time."""

import math
import time
from typing import Any

import av

from upstander_core.media.timeline import StreamClock

# A longer gap may be a jump of the camera's clock, so the local clock measures its duration.
_MAX_TIMESTAMP_GAP_S = 2.0
# The lowest expected rate of a camera's clock, relative to the local clock.
_MIN_CLOCK_RATE = 0.98
_MIN_PACKET_INTERVAL_S = 0.002
_MAX_AUDIO_SKEW_S = 1.0


class LiveClock:
    def __init__(self) -> None:
        # These three dictionaries are keyed by stream index.
        self._stream_clocks: dict[int, StreamClock] = {}
        self._offsets_s: dict[int, float] = {}
        self._last_times_s: dict[int, float] = {}
        self._video_time_s = 0.0
        # The values of `time.monotonic()` at stream time 0 and at the last update of that estimate.
        self._origin_s = self._origin_updated_s = math.inf

    def timestamp_packet(self, packet: "av.Packet[Any]") -> float:
        """Return the seconds since the stream started, strictly increasing within each track."""
        index = packet.stream_index
        if index not in self._stream_clocks:
            self._stream_clocks[index] = StreamClock(packet.stream, max_gap_s=_MAX_TIMESTAMP_GAP_S)
        timed_packet = self._stream_clocks[index].timestamp_packet(packet)
        is_audio = packet.stream.type == "audio"
        decode_s = timed_packet.decode_s
        offset_s = self._offsets_s.get(index, self._video_time_s - decode_s)
        if is_audio and abs(decode_s + offset_s - self._video_time_s) > _MAX_AUDIO_SKEW_S:
            offset_s = self._video_time_s - decode_s
        elif timed_packet.is_discontinuity and not is_audio:
            offset_s = self._video_time_s + self.lag_s - decode_s
        self._offsets_s[index] = offset_s
        min_time_s = self._last_times_s.get(index, -math.inf) + _MIN_PACKET_INTERVAL_S
        time_s = max(decode_s + offset_s, min_time_s)
        self._last_times_s[index] = time_s
        if not is_audio:
            self._video_time_s = time_s
            self._update_origin(time_s)
        return time_s

    @property
    def lag_s(self) -> float:
        """The delay between the capture of the last video packet and now."""
        return time.monotonic() - self._origin_s - self._video_time_s

    def to_unix_time(self, time_s: float) -> float:
        return time.time() - time.monotonic() + self._origin_s + time_s

    def _update_origin(self, time_s: float) -> None:
        """Estimate the origin from the packet with the lowest latency, allowing for clock drift.

        A frame cannot arrive before it is captured, so each arrival gives an upper bound.
        """
        now_s = time.monotonic()
        max_drift_s = max(0.0, now_s - self._origin_updated_s) * (1 - _MIN_CLOCK_RATE)
        self._origin_s = min(self._origin_s + max_drift_s, now_s - time_s)
        self._origin_updated_s = now_s
