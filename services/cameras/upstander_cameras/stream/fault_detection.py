"""Detects a camera whose frames are frozen, or too poor to classify."""

import zlib
from collections import deque

from av import VideoFrame

from upstander_core.media.shots import Frame
from upstander_core.media.visibility import find_visibility_fault
from upstander_core.schemas.messages import Failure, VisibilityFault

FROZEN = Failure("frozen", "The video is frozen: the camera sends the same frame repeatedly.")
COVERED = Failure("covered", "The video is blank: the lens is covered, or the scene is dark.")
NOISY = Failure("noisy", "The video is too dark and noisy to detect a fight.")
TOO_SLOW = Failure("too_slow", "The camera sends fewer than one frame per second.")

_VISIBILITY_FAILURES: dict[VisibilityFault, Failure] = {
    "dark": COVERED,
    "covered": COVERED,
    "noisy": NOISY,
}


class FaultDetector:
    def __init__(self) -> None:
        self._keyframe_checksums: deque[int] = deque(maxlen=4)
        self._is_frozen = False
        self._last_keyframe: VideoFrame | None = None

    def record_frame(self, frame: VideoFrame) -> None:
        """Compare each new keyframe with the previous keyframes.

        Other frames of a static scene can be identical, but sensor noise makes keyframes differ.
        """
        if frame.key_frame and frame is not self._last_keyframe:
            self._last_keyframe = frame
            checksum = zlib.crc32(frame.to_ndarray(format="gray").tobytes())
            self._is_frozen = checksum in self._keyframe_checksums
            self._keyframe_checksums.append(checksum)

    def detect_fault(self, frames: list[Frame], has_motion: bool) -> Failure | None:
        self._is_frozen &= not has_motion
        # `has_motion` is not passed, because a running clock must not hide a covered lens.
        if (visibility_fault := find_visibility_fault(frames)) in _VISIBILITY_FAILURES:
            return _VISIBILITY_FAILURES[visibility_fault]
        return FROZEN if self._is_frozen else None
