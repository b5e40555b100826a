"""Removes the sensor noise of a dark window, which would otherwise hide its motion."""

import math

import cv2
import numpy as np

from upstander_core.media.arrays import FloatArray, Image
from upstander_core.media.noise import measure_level_range
from upstander_core.media.shots import Frame, remove_repeated_frames

# Finer detail is lost in the noise. The blurs are standard deviations in pixels at this size.
_MAX_PIXELS = 640 * 360
_BACKGROUND_BLUR = 0.8
_FOREGROUND_BLUR = 1.5
_DETECTION_BLUR = 3.0
# Between these multiples of the median change, a pixel goes from background to foreground.
_MIN_CHANGE_RATIO, _MAX_CHANGE_RATIO = 1.2, 2.2
# Noise alone reaches those ratios, so they apply only near a change that it does not reach.
_MIN_MOTION_RATIO = 6.0
_MOTION_KERNEL = np.ones((61, 61), np.uint8)
_TARGET_MIN_LEVEL, _TARGET_MAX_LEVEL = 15, 215
_MAX_GAIN = 7.0


def denoise_frames(frames: list[Frame]) -> list[Frame]:
    """Return greyscale copies of one window's `frames`, with less noise and more contrast.

    Static pixels are averaged over time, which keeps them sharp. Moving pixels are blurred instead.
    """
    images = {frame.time_s: _convert_to_grey(frame.rgb) for frame in remove_repeated_frames(frames)}
    mean_image = np.mean(list(images.values()), axis=0)
    background = _blur_image(mean_image, _BACKGROUND_BLUR)
    min_level, max_level = measure_level_range(frames)
    gain = min(_MAX_GAIN, (_TARGET_MAX_LEVEL - _TARGET_MIN_LEVEL) / max(max_level - min_level, 1))
    denoised_frames = {}
    for time_s, image in images.items():
        weights = _compute_foreground_weights(image - mean_image)
        blended = background + weights * (_blur_image(image, _FOREGROUND_BLUR) - background)
        grey = ((blended - min_level) * gain + _TARGET_MIN_LEVEL).clip(0, 255).astype(np.uint8)
        denoised_frames[time_s] = Frame(time_s, cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB))
    return [denoised_frames[frame.time_s] for frame in frames]


def _convert_to_grey(rgb: Image) -> FloatArray:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    scale = math.sqrt(_MAX_PIXELS / grey.size)
    if scale >= 1:
        return grey
    return np.asarray(cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))


def _compute_foreground_weights(residual: FloatArray) -> FloatArray:
    """Map a frame's difference from the mean frame to 0 where it is noise, and to 1 elsewhere."""
    change = _blur_image(np.abs(_blur_image(residual, _DETECTION_BLUR)), _DETECTION_BLUR)
    ratio = change / max(float(np.median(change[::8, ::8])), 1e-3)
    weights = (ratio - _MIN_CHANGE_RATIO) / (_MAX_CHANGE_RATIO - _MIN_CHANGE_RATIO)
    is_near_motion = cv2.dilate((ratio > _MIN_MOTION_RATIO).astype(np.uint8), _MOTION_KERNEL)
    return np.asarray(weights.clip(0, 1) * is_near_motion)


def _blur_image(image: FloatArray, std_pixels: float) -> FloatArray:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), std_pixels))
