"""Encodes frames and audio as an MP4 file that phones can play, and images as JPEG."""

import heapq
import itertools
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av import AudioFrame, AudioStream, Packet, VideoFrame, VideoStream
from av.container import OutputContainer

from upstander_core.media.arrays import FloatArray, Image
from upstander_core.media.audio import SAMPLE_RATE
from upstander_core.schemas.errors import MediaError

TIME_BASE = Fraction(1, 1000)

TimedPackets = tuple[float, list[Packet]]  # type: ignore[type-arg]


def write_mp4(
    path: Path,
    frames: Iterator[tuple[float, Image]],
    frame_rate: float,
    audio_chunks: Iterable[tuple[float, FloatArray]] | None,
) -> Iterator[float]:
    """Write H.264 and AAC to `path`, and yield the seconds written so far as progress.

    Each RGB frame and each chunk of 16 kHz mono audio is paired with its start time in seconds.
    This generator runs in the decoder process.
    """
    first_frame = next(frames, None)
    if first_frame is None:
        raise MediaError("unreadable_video", "No frame in the requested interval could be decoded.")
    try:
        with av.open(path, "w", "mp4", options={"movflags": "faststart"}) as container:
            video = add_h264_stream(container, first_frame[1], frame_rate, {"preset": "superfast"})
            tracks = [encode_frames(video, itertools.chain([first_frame], frames))]
            if audio_chunks is not None:
                audio = container.add_stream("aac", SAMPLE_RATE, layout="mono")
                tracks.append(_encode_audio(audio, audio_chunks))
            for time_s, packets in heapq.merge(*tracks, key=lambda timed_packets: timed_packets[0]):
                container.mux(packets)
                yield time_s
    except OSError as error:
        message = f"The video file could not be written: {error.strerror}."
        raise MediaError("not_written", message) from error


def add_h264_stream(
    container: OutputContainer, reference_image: Image, frame_rate: float, options: dict[str, str]
) -> VideoStream:
    """Add a stream with the size of `reference_image`. The encoder rescales other sizes."""
    rate = Fraction(frame_rate).limit_denominator(1001)
    stream = container.add_stream("libx264", rate, options)
    # H.264 requires an even width and height.
    stream.height, stream.width = (size + size % 2 for size in reference_image.shape[:2])
    stream.pix_fmt, stream.codec_context.time_base = "yuv420p", TIME_BASE
    return stream


def encode_frames(
    stream: VideoStream, frames: Iterable[tuple[float, Image]]
) -> Iterator[TimedPackets]:
    """Encode RGB `frames` with strictly increasing timestamps, then flush the encoder."""
    pts, time_s = -1, 0.0
    for time_s, rgb in frames:
        frame = VideoFrame.from_ndarray(rgb, "rgb24")
        pts = max(pts + 1, round(time_s / TIME_BASE))
        frame.pts, frame.time_base = pts, TIME_BASE
        yield time_s, stream.encode(frame)
    yield time_s, stream.encode()


def _encode_audio(
    stream: AudioStream, audio_chunks: Iterable[tuple[float, FloatArray]]
) -> Iterator[TimedPackets]:
    """Encode `audio_chunks` as one continuous track: zero-fill gaps and trim overlaps."""
    written_count = 0
    for start_s, chunk in audio_chunks:
        gap_samples = round(start_s * SAMPLE_RATE) - written_count
        samples = np.pad(chunk[max(0, -gap_samples) :], (max(0, gap_samples), 0)).astype(np.float32)
        for offset in range(0, len(samples), SAMPLE_RATE):
            frame = AudioFrame.from_ndarray(
                samples[None, offset : offset + SAMPLE_RATE], "fltp", "mono"
            )
            frame.sample_rate, frame.time_base = SAMPLE_RATE, Fraction(1, SAMPLE_RATE)
            frame.pts, written_count = written_count, written_count + frame.samples
            yield frame.pts / SAMPLE_RATE, stream.encode(frame)
    yield written_count / SAMPLE_RATE, stream.encode()


def encode_jpeg(rgb: Image) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes()
