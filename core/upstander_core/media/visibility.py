"""Detects a window in which a fight would not be visible, for uploads and cameras."""

import cv2
import numpy as np

from upstander_core.media.noise import MIN_DENOISED_NOISE, measure_relative_noise
from upstander_core.media.shots import Frame, average_thumbnails
from upstander_core.schemas.messages import VisibilityFault

# With a covered lens, a timestamp overlay can still add edges to this fraction of the frame.
_MAX_OVERLAY_FRACTION = 0.1
# Edge strengths and levels are in grey levels (0 to 255).
_MIN_EDGE_STRENGTH = 4
_MIN_SUBJECT_EDGE_STRENGTH = 16
_MAX_DARK_LEVEL = 32
_MAX_RELATIVE_NOISE = 0.5


def find_visibility_fault(frames: list[Frame], has_motion: bool = False) -> VisibilityFault | None:
    """Return the reason why a fight could be missed in one window's `frames`, or None.

    With `has_motion`, a sharp subject in front of a plain background counts as visible.
    """
    thumbnail = average_thumbnails(frames)
    # A covered lens can produce brightness gradients, but no edges.
    edges = np.abs(cv2.Laplacian(thumbnail, cv2.CV_32F))[1:-1, 1:-1]
    has_subject = has_motion and edges.max() >= _MIN_SUBJECT_EDGE_STRENGTH
    if not has_subject and np.quantile(edges, 1 - _MAX_OVERLAY_FRACTION) < _MIN_EDGE_STRENGTH:
        return "dark" if np.median(thumbnail) <= _MAX_DARK_LEVEL else "covered"
    relative_noise = measure_relative_noise(frames)
    if relative_noise > _MAX_RELATIVE_NOISE:
        return "noisy"
    return "low_light" if relative_noise >= MIN_DENOISED_NOISE else None
