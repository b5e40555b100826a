"""Demuxes a file once, without decoding, to enforce the limits and to split it into spans."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import av
from av.container import InputContainer
from av.stream import Disposition, Stream
from av.video import VideoStream

from upstander_core.media.clip import Clip
from upstander_core.media.container import check_pixel_limit, open_container
from upstander_core.media.timeline import (
    StreamClock,
    TimedPacket,
    demux_packets,
    has_discontinuous_timestamps,
)
from upstander_core.media.windows import MAX_REMAINDER_S, WINDOW_S
from upstander_core.schemas.errors import MediaError
from upstander_core.schemas.limits import Limits
from upstander_core.schemas.messages import Interval, Plan, SeekPoint, Span

SPAN_S = 15 * WINDOW_S
MIN_DURATION_S = 0.5
# In an intact file, the video and audio streams can start or end this far apart.
_MAX_STREAM_SKEW_S = 1.0
# If the streams start further apart than this, their timestamps come from independent clocks.
_MAX_CLOCK_OFFSET_S = 3600.0
# An audio decoder needs a few packets before its output is valid.
_AUDIO_PREROLL_S = 0.25


class _TrackIndex:
    """The time range, packet count and seek points of one stream, in the file's timestamps."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.clock = StreamClock(stream)
        self.start_s, self.end_s, self.packet_count = math.inf, -math.inf, 0
        self._seek_points: list[tuple[float, SeekPoint]] = []

    def add_packet(self, timed_packet: TimedPacket) -> None:
        if not self._seek_points or (
            timed_packet.packet.is_keyframe
            and timed_packet.start_s - self._seek_points[-1][0] >= WINDOW_S / 2
        ):
            self._seek_points.append((timed_packet.start_s, timed_packet.seek_point))
        if not timed_packet.packet.is_discard:
            self.start_s = min(self.start_s, timed_packet.start_s)
            self.end_s = max(self.end_s, timed_packet.end_s)
            self.packet_count += 1

    def build_spans(self, origin_s: float, duration_s: float, preroll_s: float) -> tuple[Span, ...]:
        """Split [0, `duration_s`] into spans. Time 0 is the file's timestamp `origin_s`."""
        span_count = max(1, math.ceil((duration_s - WINDOW_S) / SPAN_S))
        boundaries_s = [*(index * SPAN_S for index in range(span_count)), duration_s]
        return tuple(
            Span(
                start_s,
                end_s,
                self.stream.index,
                self._find_seek_point(start_s - preroll_s, origin_s),
                duration_s,
            )
            for start_s, end_s in itertools.pairwise(boundaries_s)
        )

    def _find_seek_point(self, time_s: float, origin_s: float) -> SeekPoint:
        """Return the last seek point at or before `time_s`, with times relative to `origin_s`."""
        earlier_points = (
            point for point_s, point in reversed(self._seek_points) if point_s - origin_s <= time_s
        )
        point = next(earlier_points, self._seek_points[0][1])
        return replace(
            point, offset_s=point.offset_s - origin_s, previous_s=point.previous_s - origin_s
        )


def read_plan(clip: Clip) -> Iterator[Plan]:
    """Yield exactly one plan. This is a generator because `Decoder` runs only generators."""
    with open_container(clip) as container:
        video_streams = _list_video_streams(container)
        video_stream = _select_video_stream(video_streams, clip.limits)
        audio_stream = container.streams.best("audio")
        streams: list[Stream] = [
            stream for stream in (video_stream, audio_stream) if stream is not None
        ]
        if not streams:
            raise MediaError("not_media", "The file contains neither video nor audio.")
        tracks = {stream.index: _TrackIndex(stream) for stream in streams}
        header_duration_s = _read_header_duration_s(container, video_stream, clip.limits)
        _check_duration_limit(header_duration_s, clip.limits)
        for packet in demux_packets(container, streams):
            track = tracks[packet.stream_index]
            track.add_packet(track.clock.timestamp_packet(packet))
            _check_duration_limit(track.end_s - track.start_s, clip.limits)
        video = tracks[video_stream.index] if video_stream else None
        audio = tracks[audio_stream.index] if audio_stream else None
        plan = _build_plan(
            video, audio if audio and audio.packet_count else None, header_duration_s
        )
    _check_duration_limit(plan.duration_s, clip.limits)
    yield replace(plan, video_tracks=len(video_streams))


def _build_plan(
    video: _TrackIndex | None, audio: _TrackIndex | None, header_duration_s: float
) -> Plan:
    if video is None:
        if audio is None:
            raise MediaError("damaged_file", "The file's audio track is empty.")
        duration_s = audio.end_s - audio.start_s
        return Plan(
            duration_s, audio=audio.build_spans(audio.start_s, duration_s, _AUDIO_PREROLL_S)
        )

    _check_min_video_duration(video)
    video_origin_s = audio_origin_s = video.start_s
    if audio and abs(audio.start_s - video.start_s) > _MAX_CLOCK_OFFSET_S:
        audio_origin_s = audio.start_s
    elif audio and audio.start_s < video.start_s - _MAX_STREAM_SKEW_S:
        video_origin_s = audio_origin_s = audio.start_s
    video_end_s = video.end_s - video_origin_s
    audio_end_s = audio.end_s - audio_origin_s if audio else 0.0
    duration_s = audio_end_s if audio_end_s > video_end_s + _MAX_STREAM_SKEW_S else video_end_s
    if header_duration_s > max(video_end_s, audio_end_s) + MAX_REMAINDER_S:
        duration_s = header_duration_s
    return Plan(
        duration_s,
        video=video.build_spans(video_origin_s, video_end_s, preroll_s=0.0),
        audio=audio.build_spans(audio_origin_s, min(audio_end_s, duration_s), _AUDIO_PREROLL_S)
        if audio and audio_end_s > 0
        else (),
        lost=(Interval(video_end_s, duration_s),) if duration_s > video_end_s else (),
        frame_rate=video.packet_count / (video.end_s - video.start_s),
    )


def _list_video_streams(container: InputContainer) -> list[VideoStream]:
    """List the video streams except cover art, which is flagged or is a one-frame track."""
    still_flags = Disposition.attached_pic | Disposition.timed_thumbnails
    streams = [stream for stream in container.streams.video if not stream.disposition & still_flags]
    return [stream for stream in streams if stream.frames != 1] or streams


def _select_video_stream(streams: list[VideoStream], limits: Limits) -> VideoStream | None:
    """Select the highest resolution. The other streams are usually previews of that one."""
    if not streams:
        return None
    decodable_streams = [stream for stream in streams if stream.codec_context is not None]
    if not decodable_streams:
        raise MediaError("unsupported_codec", "The video is in a codec that FFmpeg cannot decode.")
    stream = max(decodable_streams, key=lambda stream: stream.width * stream.height)
    check_pixel_limit(stream.width, stream.height, limits)
    return stream


def _read_header_duration_s(
    container: InputContainer, video: VideoStream | None, limits: Limits
) -> float:
    """Return the header's duration, or 0 if FFmpeg estimated it from timestamps or bit rate."""
    if video is None or has_discontinuous_timestamps(container):
        return 0.0
    if container.format.name == "avi" and video.time_base:
        # FFmpeg scales a truncated AVI file's duration to the remaining bytes, so use the frame
        # count. A recorder that could not finalise the header leaves a very large placeholder.
        duration_s = float(video.frames * video.time_base)
        return duration_s if duration_s <= limits.duration_s else 0.0
    if video.duration and video.time_base:
        return float(video.duration * video.time_base)
    # A Matroska header stores the last timestamp, not the duration.
    return ((container.duration or 0) - max(0, container.start_time or 0)) / av.time_base


def _check_duration_limit(duration_s: float, limits: Limits) -> None:
    if duration_s > limits.duration_s:
        raise MediaError(
            "too_long", f"The recording is longer than the limit of {limits.duration_s:,.0f} s."
        )


def _check_min_video_duration(video: _TrackIndex) -> None:
    if video.packet_count == 0:
        raise MediaError("unreadable_video", "The file's video track contains no frames.")
    duration_s = video.end_s - video.start_s
    if video.packet_count == 1 or duration_s < MIN_DURATION_S:
        content = "one frame" if video.packet_count == 1 else f"{duration_s:.2f} s of video"
        raise MediaError(
            "too_short",
            f"The file contains only {content}. Analysis requires at least {MIN_DURATION_S} s.",
        )
