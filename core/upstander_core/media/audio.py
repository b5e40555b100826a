"""Decodes a span into windows of 16 kHz mono audio."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import av
import numpy as np
from av import AudioFrame, AudioResampler, AudioStream

from upstander_core.media.arrays import FloatArray
from upstander_core.media.clip import Clip
from upstander_core.media.timeline import TimedPacket, open_span
from upstander_core.media.windows import split_into_windows
from upstander_core.schemas.errors import MediaError
from upstander_core.schemas.messages import Interval, Span

SAMPLE_RATE = 16_000
# Timestamps are less precise than sample indices, so a packet that starts within this many samples
# of the end of its predecessor is treated as contiguous.
_MAX_JITTER_SAMPLES = SAMPLE_RATE // 10


@dataclass(frozen=True, slots=True)
class AudioSamples:
    """One window of mono audio. `samples` has shape (sample_count,) and values in [-1, 1]."""

    interval: Interval
    samples: FloatArray


def decode_audio_windows(clip: Clip, span: Span) -> Iterator[AudioSamples]:
    mono = decode_audio_track(clip, span)
    for window in split_into_windows(span.start_s, span.end_s):
        start, end = _to_sample_index(span, window.start_s), _to_sample_index(span, window.end_s)
        yield AudioSamples(window, mono[start:end])


def decode_audio_track(clip: Clip, span: Span) -> FloatArray:
    """Return the mono samples of `span`. Gaps are zero-filled, so later samples stay in sync."""
    track = np.zeros((_to_sample_index(span, span.end_s), 2), np.float32)
    cursor: int | None = None
    with open_span(clip, span) as (stream, packets):
        for time_s, samples in _decode_stereo_samples(cast(AudioStream, stream), packets):
            start_index = _to_sample_index(span, time_s)
            if cursor is None or abs(start_index - cursor) > _MAX_JITTER_SAMPLES:
                cursor = start_index
            if cursor >= len(track):
                break
            samples_in_span = samples[max(0, -cursor) : len(track) - cursor]
            track[max(0, cursor) : max(0, cursor) + len(samples_in_span)] = samples_in_span
            cursor += len(samples)
    if cursor is None:
        raise MediaError("unreadable_audio", "The audio track cannot be decoded.")
    left, right = np.nan_to_num(track).clip(-1, 1).T
    # If one channel has inverted polarity, the sum cancels and the difference holds the signal.
    mono: FloatArray = max(
        (left + right) / 2, (left - right) / 2, key=lambda mix: np.abs(mix).sum()
    )
    return mono


def _to_sample_index(span: Span, time_s: float) -> int:
    return round((time_s - span.start_s) * SAMPLE_RATE)


def _decode_stereo_samples(
    stream: AudioStream, packets: Iterator[TimedPacket]
) -> Iterator[tuple[float, FloatArray]]:
    """Yield start times with 16 kHz samples of shape (sample_count, 2). Skip corrupt packets."""
    if stream.codec_context is None:
        return
    input_format, resampler = None, AudioResampler()
    for timed_packet in packets:
        try:
            for frame in stream.codec_context.decode(timed_packet.packet):
                if input_format != _get_audio_format(frame):
                    input_format = _get_audio_format(frame)
                    resampler = AudioResampler("fltp", "stereo", SAMPLE_RATE)
                time_base = stream.time_base or 0
                time_s = timed_packet.start_s if frame.pts is None else frame.pts * time_base
                frame.pts = None
                for stereo in resampler.resample(frame):
                    yield float(time_s), np.asarray(stereo.to_ndarray().T, np.float32)
        except av.FFmpegError:
            continue


def _get_audio_format(frame: AudioFrame) -> tuple[str, str, int]:
    return frame.format.name, frame.layout.name, frame.sample_rate
