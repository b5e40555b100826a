"""Segments the pixels that moved between two frames, excluding camera motion, lighting and noise.

The mask is cleaned as in sections 3.2 and 3.3 of the DT-SVM paper, but without the erosion, which
erases distant people. The background model is the previous frame, so a window needs no history.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from upstander_core.media.arrays import FloatArray, Image

# A pixel has changed if its difference exceeds the noise level by a factor, within these bounds.
_MIN_THRESHOLD_LEVELS = 10
_MAX_THRESHOLD_LEVELS = 4 * _MIN_THRESHOLD_LEVELS
_NOISE_FACTOR = 9.0
# The lower quartile of the differences measures noise even if most of the frame moves.
_NOISE_QUANTILE = np.array([0.25])
_BRIGHTNESS_QUANTILES = np.linspace(0.02, 0.98, 13)
_GRID_STRIDE = 8
_MAX_STATIC_FLOW_PIXELS = 0.25
_KERNEL_3X3, _KERNEL_5X5 = np.ones((3, 3), np.uint8), np.ones((5, 5), np.uint8)


@dataclass(frozen=True, slots=True)
class Foreground:
    """The motion between two frames.

    mask: shape (height, width), 1 at moving pixels.
    flow: shape (height, width, 2), the displacement (x, y) in pixels, without camera motion.
    """

    mask: Image
    flow: FloatArray


class ForegroundFinder:
    def __init__(self) -> None:
        self._optical_flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._optical_flow.setFinestScale(1)
        # These values halve the preset's run time without reducing the detector's accuracy.
        self._optical_flow.setPatchStride(7)
        self._optical_flow.setGradientDescentIterations(8)

    def find_foreground(self, previous: Image, current: Image) -> Foreground | None:
        """Compare two greyscale images of shape (height, width). Return None if nothing moved."""
        mask = _compute_change_mask(previous, current)
        if not mask.any():
            return None
        matched = _match_brightness(current, previous)
        flow = np.asarray(self._optical_flow.calc(previous, matched, None), np.float32)  # type: ignore[call-overload]
        camera_transform = _estimate_camera_motion(flow)
        if camera_transform is None:
            mask = mask if matched is current else _compute_change_mask(previous, matched)
        else:
            size = previous.shape[::-1]
            # Pixels outside the overlap of the two images are copied from `previous`, so that they
            # are not detected as motion.
            stabilized = cv2.warpAffine(
                matched,
                camera_transform,
                size,
                previous.copy(),
                cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                cv2.BORDER_TRANSPARENT,
            )
            # The residual alignment error causes differences at sharp edges and at the border.
            tolerance = cv2.morphologyEx(previous, cv2.MORPH_GRADIENT, _KERNEL_3X3) // 3
            cv2.rectangle(tolerance, (0, 0), size, 255, _GRID_STRIDE)
            mask = _compute_change_mask(previous, stabilized, tolerance)
            flow -= _compute_displacement_field(camera_transform, *size)
        return Foreground(mask, flow) if mask.any() else None


def _compute_change_mask(previous: Image, current: Image, tolerance: Image | None = None) -> Image:
    """Threshold the absolute difference, less a per-pixel `tolerance`, and clean the mask."""
    difference = cv2.absdiff(previous, current)
    if tolerance is not None:
        difference = cv2.subtract(difference, tolerance)
    grid = difference[::_GRID_STRIDE, ::_GRID_STRIDE]
    noise = float(_compute_quantiles(grid, _NOISE_QUANTILE)[0])
    threshold = min(max(_MIN_THRESHOLD_LEVELS, _NOISE_FACTOR * noise), _MAX_THRESHOLD_LEVELS)
    _, mask = cv2.threshold(cv2.medianBlur(difference, 3), threshold, 1, cv2.THRESH_BINARY)
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, _KERNEL_3X3[:2, :2])
    return cv2.dilate(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _KERNEL_5X5), _KERNEL_3X3)


def _match_brightness(image: Image, reference: Image) -> Image:
    """Undo a change of exposure or lighting by quantile matching.

    Return `image` itself if the change is small.
    """
    image_levels = _compute_quantiles(image[::4, ::4], _BRIGHTNESS_QUANTILES)
    reference_levels = _compute_quantiles(reference[::4, ::4], _BRIGHTNESS_QUANTILES)
    if np.mean(np.abs(image_levels - reference_levels) < _MIN_THRESHOLD_LEVELS / 2) > 0.5:
        return image
    curve = np.interp(np.arange(256), [-1, *image_levels, 256], [-1, *reference_levels, 256])
    return cv2.LUT(image, curve.round().clip(0, 255).astype(np.uint8))


def _compute_quantiles(grey: Image, fractions: FloatArray) -> FloatArray:
    """Compute quantiles from the histogram, which is ten times as fast as `np.quantile`."""
    cumulative_counts = np.bincount(grey.ravel()).cumsum()
    return cumulative_counts.searchsorted(fractions * grey.size).astype(float)


def _estimate_camera_motion(flow: FloatArray) -> FloatArray | None:
    """Fit the dominant similarity transform, of shape (2, 3). Return None for a static camera."""
    grid_flow = flow[::_GRID_STRIDE, ::_GRID_STRIDE]
    if np.mean(np.hypot(grid_flow[..., 0], grid_flow[..., 1]) < _MAX_STATIC_FLOW_PIXELS) > 0.5:
        return None
    rows, columns = np.indices(grid_flow.shape[:2], np.float32) * _GRID_STRIDE
    points = np.dstack([columns, rows]).reshape(-1, 2)
    transform, _ = cv2.estimateAffinePartial2D(
        points, points + grid_flow.reshape(-1, 2), ransacReprojThreshold=1.0, maxIters=100
    )
    return None if transform is None else np.asarray(transform, np.float32)


def _compute_displacement_field(transform: FloatArray, width: int, height: int) -> FloatArray:
    """Return the flow that the affine `transform` causes, of shape (height, width, 2)."""
    (a, b, shift_x), (c, d, shift_y) = transform - np.eye(2, 3, dtype=np.float32)
    x, y = np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)[:, None]
    return np.asarray(cv2.merge([a * x + (b * y + shift_x), c * x + (d * y + shift_y)]), np.float32)
