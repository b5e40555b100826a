"""Draws the bounding box on a frame, and a panel below it with the verdict and evidence tracks."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np

from upstander_core.media.arrays import Image
from upstander_core.schemas.analysis import (
    Analysis,
    AudioEvidence,
    Evidence,
    Segment,
    VideoEvidence,
)
from upstander_ml.decision.masses import VIOLENCE_THRESHOLD

VIOLENT_COLOR = (235, 70, 60)
NONVIOLENT_COLOR = (70, 170, 235)
_PANEL_COLOR = (24, 28, 34)
_TRACK_COLOR = (44, 50, 60)
_GUIDE_COLOR = (110, 118, 130)
_TEXT_COLOR = (240, 240, 240)

# All lengths are in pixels. Track positions are relative to the top of the panel.
PANEL_HEIGHT = 116
_MIN_WIDTH = 640
_LEFT_MARGIN, _RIGHT_MARGIN, _TRACK_HEIGHT = 110, 12, 34
_TRACK_TOPS = {"video": 32, "audio": 74}

_Window = TypeVar("_Window", bound=Segment)


class FrameAnnotator:
    def __init__(
        self, analysis: Analysis, evidence: Evidence, frame_shape: tuple[int, ...]
    ) -> None:
        height, width = frame_shape[:2]
        # Small frames are upscaled, so that the text is legible. H.264 requires even dimensions.
        scale = max(1.0, _MIN_WIDTH / max(width, height))
        self._frame_size = _round_to_even(width * scale), _round_to_even(height * scale)
        self._output_width = max(_MIN_WIDTH, self._frame_size[0])
        self._duration_s = analysis.duration_s or 1
        self._video_windows = evidence.video.windows or []
        self._tracks: dict[str, VideoEvidence | AudioEvidence] = {
            "video": evidence.video,
            "audio": evidence.audio,
        }
        self._panel = np.full((PANEL_HEIGHT, self._output_width, 3), _PANEL_COLOR, np.uint8)
        self._draw_verdict(analysis)
        for medium, track in self._tracks.items():
            self._draw_track(medium, track.windows or [], track.status)

    def annotate_frame(self, time_s: float, rgb: Image) -> Image:
        """Return the scaled frame above the panel: (height + PANEL_HEIGHT, width, 3), uint8."""
        frame, panel = cv2.resize(rgb, self._frame_size), self._panel.copy()
        window = _find_window(self._video_windows, time_s)
        if window and window.box:
            corners = (np.reshape(window.box, (2, 2)) * self._frame_size).astype(int).tolist()
            cv2.rectangle(frame, corners[0], corners[1], _select_color(window.probability), 2)
            if window.decided_by:
                _draw_text(panel, window.decided_by, (self._output_width // 2, 18), _TEXT_COLOR)
        for medium, track in self._tracks.items():
            current = _find_window(track.windows or [], time_s)
            label = f"{medium} {current.probability:.2f}" if current else medium
            _draw_text(panel, label, (10, _TRACK_TOPS[medium] + 22), _TEXT_COLOR)
        cursor_x = self._compute_x(time_s)
        cv2.line(panel, (cursor_x, 28), (cursor_x, PANEL_HEIGHT - 4), _TEXT_COLOR)
        padding = (self._output_width - self._frame_size[0]) // 2
        return np.vstack([np.pad(frame, [(0, 0), (padding, padding), (0, 0)]), panel])

    def _draw_verdict(self, analysis: Analysis) -> None:
        label = f"{analysis.scene} {analysis.probability:.2f}"
        _draw_text(self._panel, label, (10, 21), VIOLENT_COLOR if analysis.violent else _TEXT_COLOR)
        for segment in analysis.segments:
            corners = (self._compute_x(segment.start_s), 24), (self._compute_x(segment.end_s), 27)
            cv2.rectangle(self._panel, *corners, VIOLENT_COLOR, cv2.FILLED)

    def _draw_track(self, medium: str, windows: Sequence[Segment], status: str) -> None:
        """Draw each window's probability as a bar, or `status` if there are no windows."""
        top, bottom = _TRACK_TOPS[medium], _TRACK_TOPS[medium] + _TRACK_HEIGHT
        right = self._compute_x(self._duration_s)
        cv2.rectangle(self._panel, (_LEFT_MARGIN, top), (right, bottom), _TRACK_COLOR, cv2.FILLED)
        if not windows:
            _draw_text(self._panel, status, (_LEFT_MARGIN + 8, top + 22), _GUIDE_COLOR)
            return
        # Ascending order keeps the highest probability visible where windows overlap in a pixel.
        for window in sorted(windows, key=lambda window: window.probability):
            bar_top = bottom - round(window.probability * _TRACK_HEIGHT)
            start_x, end_x = self._compute_x(window.start_s), self._compute_x(window.end_s)
            color = _select_color(window.probability)
            cv2.rectangle(self._panel, (start_x, bar_top), (end_x, bottom), color, cv2.FILLED)
        threshold_y = bottom - round(VIOLENCE_THRESHOLD * _TRACK_HEIGHT)
        cv2.line(self._panel, (_LEFT_MARGIN, threshold_y), (right, threshold_y), _GUIDE_COLOR)

    def _compute_x(self, time_s: float) -> int:
        track_width = self._output_width - _LEFT_MARGIN - _RIGHT_MARGIN
        return _LEFT_MARGIN + round(min(1, time_s / self._duration_s) * track_width)


def _find_window(windows: Sequence[_Window], time_s: float) -> _Window | None:
    """Return the last window that starts at or before `time_s`, unless it ends before then."""
    index = bisect_right(windows, time_s, key=lambda window: window.start_s) - 1
    return windows[index] if index >= 0 and time_s <= windows[index].end_s else None


def _select_color(probability: float) -> tuple[int, int, int]:
    return VIOLENT_COLOR if probability >= VIOLENCE_THRESHOLD else NONVIOLENT_COLOR


def _draw_text(
    image: Image, text: str, origin: tuple[int, int], color: tuple[int, int, int]
) -> None:
    cv2.putText(image, text, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.5, color, 1, cv2.LINE_AA)


def _round_to_even(length: float) -> int:
    return 2 * max(1, round(length / 2))
