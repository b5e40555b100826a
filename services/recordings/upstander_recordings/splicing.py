"""Joins recording files into one MP4. This code runs in the decoder process."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Literal

from upstander_core.media.arrays import FloatArray, Image
from upstander_core.media.audio import decode_audio_track
from upstander_core.media.clip import Clip, InMemoryFile, Openable
from upstander_core.media.encoding import encode_jpeg, write_mp4
from upstander_core.media.frames import decode_frames
from upstander_core.media.plan import read_plan
from upstander_core.schemas.errors import MediaError
from upstander_core.schemas.messages import Medium, Plan, Span

_NICENESS = 8


@dataclass(frozen=True, slots=True)
class ConcatenatedFile:
    """A recording file that was stored as a sequence of chunks while it was being written."""

    blobs: tuple[Openable, ...]

    def open(self, mode: Literal["rb"], /) -> IO[bytes]:
        if len(self.blobs) == 1:
            return self.blobs[0].open(mode)
        return InMemoryFile(b"".join(map(_read_blob, self.blobs))).open(mode)


def _read_blob(blob: Openable) -> bytes:
    with blob.open("rb") as file:
        return file.read()


@dataclass(frozen=True, slots=True)
class SpliceResult:
    started_at: float
    ended_at: float
    snapshot: bytes


@dataclass(frozen=True, slots=True)
class _Recording:
    started_at: float
    clip: Clip
    plan: Plan

    def select_spans(self, medium: Medium, start_at: float, end_at: float) -> Iterator[Span]:
        """Yield the spans of `medium`, trimmed to the absolute times `start_at` and `end_at`."""
        start_s, end_s = start_at - self.started_at, end_at - self.started_at
        for span in self.plan.get_spans(medium):
            if span.start_s < end_s and start_s < span.end_s:
                yield replace(
                    span, start_s=max(span.start_s, start_s), end_s=min(span.end_s, end_s)
                )


class _Splicer:
    """Decodes recordings onto one timeline.

    Where recordings overlap, the earlier one is used. During a gap, the last frame stays visible.
    `ended_at` and `snapshot`, the frame nearest to `peak_at`, are set while frames are decoded.
    """

    def __init__(
        self, recordings: list[_Recording], start_at: float, peak_at: float, end_at: float
    ) -> None:
        self._recordings, self._peak_at, self._end_at = recordings, peak_at, end_at
        recording_starts = (
            recording.started_at
            for recording in recordings
            if recording.started_at + recording.plan.duration_s > start_at
        )
        self.started_at = self.ended_at = max(start_at, next(recording_starts, start_at))
        self.snapshot: Image | None = None

    def decode_video(self) -> Iterator[tuple[float, Image]]:
        """Yield the time in the output and the RGB image of each frame."""
        last_frame_at, min_peak_distance_s = -math.inf, math.inf
        for recording in self._recordings:
            start_at = max(self.started_at, last_frame_at + 0.01)
            for span in recording.select_spans("video", start_at, self._end_at):
                for time_s, rgb in decode_frames(recording.clip, span):
                    is_first = last_frame_at == -math.inf
                    self.ended_at = last_frame_at = recording.started_at + time_s
                    peak_distance_s = abs(last_frame_at - self._peak_at)
                    if peak_distance_s < min_peak_distance_s:
                        self.snapshot, min_peak_distance_s = rgb, peak_distance_s
                    yield 0.0 if is_first else last_frame_at - self.started_at, rgb

    def decode_audio(self) -> Iterator[tuple[float, FloatArray]]:
        """Yield the time in the output and the samples of each decodable audio span."""
        for recording in self._recordings:
            for span in recording.select_spans("audio", self.started_at, self._end_at):
                try:
                    samples = decode_audio_track(recording.clip, span)
                except MediaError:
                    continue
                yield recording.started_at + span.start_s - self.started_at, samples


def splice_recordings(
    files: Sequence[tuple[float, Clip]],
    times: tuple[float, float, float],
    include_audio: bool,
    output_path: Path,
) -> Iterator[float | SpliceResult]:
    """Write an MP4 to `output_path`. Yield progress values, and then the result.

    `files` holds the start time and the content of each recording. `times` holds the start, the
    peak and the end of the output, on the same clock.
    """
    # On a shared host, scoring live windows is more urgent than encoding a clip. This decoder
    # process does nothing but splicing, so its priority can stay low.
    os.setpriority(os.PRIO_PROCESS, 0, max(_NICENESS, os.getpriority(os.PRIO_PROCESS, 0)))
    recordings = _open_recordings(files)
    splicer = _Splicer(recordings, *times)
    has_audio = include_audio and any(recording.plan.audio for recording in recordings)
    audio = splicer.decode_audio() if has_audio else None
    yield from write_mp4(output_path, splicer.decode_video(), recordings[0].plan.frame_rate, audio)
    if splicer.snapshot is not None:
        yield SpliceResult(splicer.started_at, splicer.ended_at, encode_jpeg(splicer.snapshot))


def _open_recordings(files: Sequence[tuple[float, Clip]]) -> list[_Recording]:
    """Return the `files` that contain readable video. Raise MediaError if none does."""
    recordings, last_error = [], MediaError("no_video", "No video was recorded.")
    for started_at, clip in files:
        try:
            recordings += [
                _Recording(started_at, clip, plan) for plan in read_plan(clip) if plan.video
            ]
        except MediaError as error:
            last_error = error
    if not recordings:
        raise last_error
    return recordings
